//! The charts of a repository: what their templates say about their values, and the images that
//! no values can reach.

use compact_str::CompactString;
use foldhash::HashMap;
use sdk::path;
use yaml::Node;

use super::naming::squeezed;
use super::place::{InValues, Place, Shape, values_path};
use super::source::Source;
use super::{shapes, text};
use crate::image::Image;

pub const CHART_FILE: &str = "Chart.yaml";

/// What one of a chart's files says about it, or all of them.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    app_version: Option<String>,
    /// The images that its templates spell out.
    pub fixed_images: Vec<Image>,
    /// The references whose tag is `appVersion` unless it is set.
    default_tags: Vec<CompactString>,
    /// The references whose repository is followed by more of the name.
    prefixes: Vec<CompactString>,
    /// The references whose repository begins an `image:`, with no registry before it.
    first_in_image: Vec<CompactString>,
    /// Those that a template uses in any other way.
    used_otherwise: Vec<CompactString>,
    subcharts: Vec<String>,
    /// The squeezed keys under which its values configure the charts that it depends on.
    dependencies: Vec<CompactString>,
}

/// The squeezed path of each `.Values.a.b` in a line, with the text after it.
fn values_in(line: &str) -> impl Iterator<Item = (CompactString, &str)> {
    line.split(".Values.").skip(1).map(|rest| {
        let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter));
        let (path, after) = rest.split_at(end.unwrap_or(rest.len()));
        (squeezed(path), after)
    })
}

/// Whether the line is an `image:` that begins with a value, as it is.
fn begins_image_with_value(line: &str) -> bool {
    let Some((before, _)) = line.split_once(".Values.") else { return false };
    let Some(opening) = before.trim_start_matches([' ', '-']).strip_prefix("image:") else { return false };
    let opening = opening.trim_matches([' ', '"', '\'', '-', '$']);
    opening == "{{"
}

impl Chart {
    pub fn described_by(root: Node) -> Self {
        let text = |node: Node, key| Some(node.text_at(&[key]).ok()??.to_owned());
        let mut chart = Self { app_version: text(root, "appVersion"), ..Self::default() };
        for dependency in root.get("dependencies").ok().flatten().into_iter().flat_map(Node::items) {
            let key = text(dependency, "alias").or(text(dependency, "name"));
            chart.dependencies.extend(key.as_deref().map(squeezed));
        }
        chart
    }

    pub fn with_template(template: &str) -> Self {
        // The descriptions in a CRD give images as examples.
        let documents =
            template.split("\n---").filter(|text| !text.contains("\nkind: CustomResourceDefinition"));
        let fixed_images = documents.flat_map(text::mentions).map(|(_, image)| image).collect();
        let mut chart = Self { fixed_images, ..Self::default() };
        for line in template.lines().filter(|line| line.contains(".Values.")) {
            let has_plain_default = line.contains("default")
                && line.contains("Chart.AppVersion")
                && !line.contains("v%s")
                && !line.contains(":v{{");
            for (number, (path, after)) in values_in(line).enumerate() {
                if let Some(image) =
                    path.strip_suffix("tag").filter(|_| has_plain_default && line.contains("image"))
                {
                    chart.default_tags.push(values_path(image));
                }
                let repository = shapes::REPOSITORY.iter().find_map(|word| path.strip_suffix(word));
                if let Some(image) =
                    repository.filter(|_| after.trim_start_matches([' ', '-']).starts_with("}}/"))
                {
                    chart.prefixes.push(values_path(image));
                }
                match repository {
                    Some(image) if number == 0 && begins_image_with_value(line) => {
                        chart.first_in_image.push(values_path(image));
                    }
                    Some(image) => chart.used_otherwise.push(values_path(image)),
                    None if path.ends_with("image") => chart.used_otherwise.push(values_path(&path)),
                    None => {}
                }
            }
        }
        chart
    }

    /// Adds to a place in its own values what the templates tell of it.
    pub fn explain(&self, place: &mut Place) {
        let Shape::Reference(written) = &mut place.shape else { return };
        let Some(values) = &written.in_values else { return };
        if self.default_tags.binary_search(&values.path).is_ok() {
            written.parts.default_tag.clone_from(&self.app_version);
        }
        if self.first_in_image.binary_search(&values.path).is_ok()
            && self.used_otherwise.binary_search(&values.path).is_err()
        {
            written.parts.ignore_shared_registry();
        }
        let slots = &mut written.parts.slots;
        if self.prefixes.binary_search(&values.path).is_ok()
            && slots.last_name.is_none()
            && slots.registry.is_none()
            && let Some(repository) = slots.repository.take()
        {
            place.shape = Shape::Prefix(*repository);
        }
    }
}

/// By their directories.
pub struct Charts(HashMap<String, Chart>);

impl Charts {
    pub fn among(sources: &[Source]) -> Self {
        let mut charts = HashMap::<String, Chart>::default();
        for (directory, part) in sources.iter().filter_map(|source| source.chart.as_deref()) {
            let chart = charts.entry(directory.clone()).or_default();
            chart.app_version = chart.app_version.take().or(part.app_version.clone());
            chart.fixed_images.extend_from_slice(&part.fixed_images);
            chart.default_tags.extend_from_slice(&part.default_tags);
            chart.prefixes.extend_from_slice(&part.prefixes);
            chart.first_in_image.extend_from_slice(&part.first_in_image);
            chart.used_otherwise.extend_from_slice(&part.used_otherwise);
            chart.dependencies.extend_from_slice(&part.dependencies);
        }
        let mut directories: Vec<_> = charts.keys().cloned().collect();
        directories.sort_unstable();
        for directory in directories {
            let holder = path::directory(&directory);
            if let Some(parent) =
                charts.get_mut(path::directory(holder)).filter(|_| path::file_name(holder) == "charts")
            {
                parent.subcharts.push(directory);
            }
        }
        for chart in charts.values_mut() {
            chart.default_tags.sort_unstable();
            chart.prefixes.sort_unstable();
            chart.first_in_image.sort_unstable();
            chart.used_otherwise.sort_unstable();
            chart.fixed_images.sort_unstable();
            chart.fixed_images.dedup();
        }
        Self(charts)
    }

    pub fn get(&self, directory: &str) -> Option<&Chart> {
        self.0.get(directory)
    }

    /// The chart whose `values.yaml` this is.
    pub fn of_own_values(&self, file: &str) -> Option<&Chart> {
        self.0.get(path::directory(file)).filter(|_| path::file_name(file) == "values.yaml")
    }

    /// The directory of the chart that values in `file` are for.
    pub fn of_values<'a>(&'a self, file: &'a str, values: &InValues) -> Option<&'a str> {
        match &values.owner.chart {
            Some(path) => self.named_from(file, path),
            None => self.around(file),
        }
    }

    /// Whether these values are for a chart that is here, and not for one that it depends on.
    pub fn has_defaults_for(&self, file: &str, values: &InValues) -> bool {
        let Some(chart) = self.of_values(file, values).and_then(|chart| self.get(chart)) else {
            return false;
        };
        !chart.dependencies.iter().any(|key| values.path.starts_with(key.as_str()))
    }

    /// The directory of the nearest chart that holds `file`.
    fn around<'f>(&self, file: &'f str) -> Option<&'f str> {
        path::ancestors(file).find(|directory| self.0.contains_key(*directory))
    }

    /// The directory of the chart that `file` names by a path from some directory above it.
    pub fn named_from(&self, file: &str, chart: &str) -> Option<&str> {
        let known = |directory| Some(self.0.get_key_value(&path::resolve(directory, chart)?)?.0.as_str());
        path::ancestors(file).find_map(known)
    }

    pub fn subcharts(&self, directory: &str) -> &[String] {
        self.0.get(directory).map_or(&[], |chart| &chart.subcharts)
    }
}

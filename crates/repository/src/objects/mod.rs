//! The resources in a repository that are meant for a cluster, without its patches and templates.

mod file;
mod kustomizations;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use directory::{Access, Directory};
use foldhash::HashSet;
use indicatif::ProgressBar;
use kweave_validate::SchemaFiles;
use sdk::{Report, Resource, path};
use yaml::{limits, parallel};

pub use self::file::{Content, is_object};
pub use self::kustomizations::Kustomizations;
use crate::paths::Paths;
use crate::roles::is_yaml;
use crate::walk;
use crate::walk::Choice;

#[derive(Default)]
pub struct Objects {
    /// Those that hold resources.
    pub files: Vec<ObjectFile>,
    /// How many patches were passed over.
    pub patches: usize,
    /// How many files were passed over as templates.
    pub templates: usize,
    /// The JSON schemas that lie among them in a catalog's layout, each with its shown path.
    pub schemas: Vec<(PathBuf, String)>,
    pub kustomizations: Kustomizations,
}

pub struct ObjectFile {
    pub real: PathBuf,
    /// With their paths from the working directory. Local config is among them: see [`is_object`].
    pub resources: Vec<Resource>,
}

impl Objects {
    /// `paths` are directories and files, or `-` alone. A manifest that cannot be read is an error in the report.
    pub fn read(
        paths: &[PathBuf],
        excluded: &[String],
        progress: &ProgressBar,
        report: &mut Report,
    ) -> Result<Self> {
        if paths.iter().any(|path| path.as_os_str() == "-") {
            if paths.len() > 1 {
                bail!("- stands for standard input, and cannot be mixed with other paths");
            }
            return Self::from_pipe(report);
        }
        let paths = Paths::new(paths)?;
        let _lock = Directory::open(&paths.root, Access::Read, progress.clone())?;
        progress.set_message("reading");
        let mut own = Report::default();
        let listed = walk::list(&paths, excluded, &mut own)?;
        report.findings.extend(own.findings.into_iter().map(|finding| finding.below(&paths.prefix)));

        let reals: Vec<_> = listed.iter().map(|file| paths.root.join(&file.path)).collect();
        let mut this =
            Self { kustomizations: Kustomizations::around(&reals, &paths.named), ..Self::default() };
        let template_directories = template_directories(&reals);
        let mut wanted = Vec::new();
        for (file, real) in listed.iter().zip(reals) {
            let (kustomizations, shown) = (&this.kustomizations, path::join(&paths.prefix, &file.path));
            let is_resource = kustomizations.lists_as_resource(&real);
            let is_yaml = is_yaml(&file.path);
            if !is_resource && real.ancestors().any(|above| template_directories.contains(above)) {
                this.templates += usize::from(is_yaml);
            } else if !is_resource && kustomizations.lists_as_patch(&real) {
                this.patches += 1;
            } else if SchemaFiles::is_in_catalog(&real) {
                this.schemas.push((real, shown));
            } else if is_resource
                || ((is_yaml || file.choice == Choice::Named) && !kustomizations.lists_as_input(&real))
            {
                wanted.push((real, shown, is_resource, file.choice == Choice::Named));
            }
        }
        let contents = parallel::map(wanted, |(real, shown, is_resource, is_named)| {
            progress.inc(1);
            (Content::of_file(&real, &shown, is_resource, is_named), real)
        });
        contents.into_iter().for_each(|(content, real)| this.add(real, content, report));
        this.drop_function_configs();
        Ok(this)
    }

    /// A Kptfile's functions read these, and they need not be annotated as local.
    fn drop_function_configs(&mut self) {
        let mut configs = HashSet::default();
        for file in &self.files {
            for kptfile in file.resources.iter().filter(|resource| resource.identity().is_kptfile()) {
                let lists =
                    kptfile.root().get("pipeline").ok().flatten().into_iter().flat_map(yaml::Node::entries);
                let paths = lists
                    .flat_map(|list| list.value.items())
                    .filter_map(|step| step.text_at(&["configPath"]).ok()?);
                configs.extend(paths.map(|path| file.real.with_file_name(path)));
            }
        }
        self.files.retain(|file| !configs.contains(&file.real));
    }

    fn from_pipe(report: &mut Report) -> Result<Self> {
        let (mut bytes, most) = (Vec::new(), limits::INPUT_BYTES.get() as u64 + 1);
        std::io::stdin().take(most).read_to_end(&mut bytes).context("cannot read standard input")?;
        let mut this = Self::default();
        this.add(PathBuf::new(), Content::of_stream(bytes), report);
        Ok(this)
    }

    fn add(&mut self, real: PathBuf, content: Content, report: &mut Report) {
        report.findings.extend(content.faults);
        self.patches += content.patches;
        self.templates += usize::from(content.is_template);
        if !content.resources.is_empty() {
            self.files.push(ObjectFile { real, resources: content.resources });
        }
    }
}

/// The `templates` directories of the charts that hold any of these files.
fn template_directories(files: &[PathBuf]) -> HashSet<PathBuf> {
    let directories: HashSet<_> = files.iter().filter_map(|file| file.parent()).collect();
    let named: HashSet<_> = directories
        .into_iter()
        .flat_map(Path::ancestors)
        .filter(|above| above.ends_with("templates"))
        .collect();
    named
        .into_iter()
        .filter(|directory| directory.with_file_name("Chart.yaml").is_file())
        .map(Into::into)
        .collect()
}

//! Where a chart comes from.

use super::ChartSpec;

const OCI: &str = "oci://";

pub enum Source {
    /// From the fleet's root.
    Local {
        path: String,
    },
    /// In a repository with an `index.yaml`.
    Indexed {
        url: String,
        name: String,
        version: Option<String>,
    },
    Oci(OciChart),
}

pub struct OciChart {
    /// Without the chart's name.
    pub url: String,
    pub name: String,
    /// `spec.version`, which may be a range.
    pub version: Option<String>,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Source {
    pub fn of(spec: &ChartSpec) -> Result<Self, String> {
        let (chart, version) = (spec.chart.as_str(), spec.version.clone());
        if chart.is_empty() {
            return Err("it names no chart; add spec.chart".into());
        }
        if let Some(rest) = chart.strip_prefix(OCI) {
            let Some((location, last)) = rest.rsplit_once('/') else {
                return Err(format!("{chart:?} names no chart; write oci://HOST/PATH/CHART"));
            };
            return OciChart::of(format!("{OCI}{location}"), last, version).map(Self::Oci);
        }
        Ok(match spec.repository.clone() {
            Some(url) if url.starts_with(OCI) => Self::Oci(OciChart::of(url, chart, version)?),
            Some(url) => Self::Indexed { url, name: chart.into(), version },
            None => Self::Local { path: chart.into() },
        })
    }

    /// Whether the HelmChart says which chart it means, and not just the latest.
    pub fn is_pinned(&self) -> bool {
        match self {
            Self::Local { .. } => true,
            Self::Indexed { version, .. } => version.is_some(),
            Self::Oci(chart) => chart.version.is_some() || chart.tag.is_some() || chart.digest.is_some(),
        }
    }
}

impl OciChart {
    /// `reference` is `NAME[:TAG][@DIGEST]`.
    fn of(url: String, reference: &str, version: Option<String>) -> Result<Self, String> {
        let (tagged, digest) = split(reference, '@');
        let (name, tag) = split(tagged, ':');
        let is_tag = |tag: &str| {
            !tag.is_empty() && tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
        };
        let is_digest = |digest: &str| digest.starts_with("sha256:") && kweave_images::is_digest(digest);
        if name.is_empty() || !tag.is_none_or(is_tag) || !digest.is_none_or(is_digest) {
            return Err(format!(
                "{reference:?} is not a chart's name; write NAME, NAME:TAG, or NAME@sha256: and 64 hex digits"
            ));
        }
        // A tag cannot hold a plus sign, so Helm writes a version's as an underscore.
        let tag = tag.map(|tag| tag.replace('+', "_"));
        if let Some((tag, version)) = tag.as_ref().zip(version.as_ref())
            && *tag != version.replace('+', "_")
        {
            return Err(format!("spec.chart has the tag {tag}, and spec.version is {version}; keep one"));
        }
        Ok(Self { url, name: name.into(), version, tag, digest: digest.map(Into::into) })
    }

    /// The one that its tag stands for, or else `spec.version`.
    pub fn wanted_version(&self) -> Option<String> {
        self.tag.as_ref().map(|tag| tag.replace('_', "+")).or(self.version.clone())
    }

    /// With neither tag nor digest.
    pub fn full_url(&self) -> String {
        format!("{}/{}", self.url.trim_end_matches('/'), self.name)
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

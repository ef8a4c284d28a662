//! A move of all images to one mirror, and the way back from a mirrored name to its source.

use sdk::path;

use crate::config::RegistryMove;
use crate::image::{Image, Rewrite};
use crate::mirrors::{Mirrors, registry_prefix};
use crate::reference::{full_name, is_host};

/// How an image is named in the mirror.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `ghcr.io/shop/web` becomes `MIRROR/ghcr.io/shop/web`.
    Nested,
    /// `ghcr.io/shop/web` becomes `MIRROR/web`.
    Flat,
}

pub struct Mirror {
    moves: Mirrors,
    /// As the user spelt it, and in its one spelling.
    to: String,
    full_to: String,
    /// The registries that move. Without any, all do.
    from: Vec<String>,
    layout: Layout,
}

impl Mirror {
    pub fn new(to: &str, from: &[String], layout: Layout) -> Result<Self, String> {
        let (moves, faults) = Mirrors::new(&RegistryMove::to_mirror(to, from)?);
        if let Some(fault) = faults.into_iter().next() {
            return Err(fault.message);
        }
        let from = from.iter().map(|prefix| registry_prefix(prefix)).collect::<Result<_, _>>()?;
        Ok(Self { moves, to: to.trim_end_matches('/').into(), full_to: registry_prefix(to)?, from, layout })
    }

    /// Whether the image is named as one in the mirror.
    pub fn holds(&self, image: &Image) -> bool {
        path::below(&self.full_to, &image.full_name()).is_some()
    }

    /// Whether the image is in the mirror, under a name that does not tell its source.
    pub fn hides_source_of(&self, image: &Image) -> bool {
        self.holds(image) && self.from.is_empty() && self.source_of(image).is_none()
    }

    /// The image that one in the mirror is a copy of, if its name tells, and if its registry moves.
    pub fn source_of(&self, copy: &Image) -> Option<Image> {
        let full = copy.full_name();
        let (segment, rest) = path::below(&self.full_to, &full)?.split_once('/')?;
        let name = full_name(&format!("{}/{rest}", host_written_as(segment)?));
        let is_from = |prefix: &String| *prefix == name || path::below(prefix, &name).is_some();
        let moves = self.from.is_empty() || self.from.iter().any(is_from);
        (self.layout == Layout::Nested && moves).then(|| Image { name, ..copy.clone() })
    }
}

/// The host that a mirror's path segment stands for. A port's colon was written as a dash.
fn host_written_as(segment: &str) -> Option<String> {
    let is_host_name = |name: &str| name.contains('.') || name == "localhost";
    let host = match segment.rsplit_once('-') {
        // `team-1` is more likely a project of the mirror itself than a host with the port 1.
        Some((name, port)) if port.parse::<u16>().is_ok() && (is_host_name(name) || port.len() >= 4) => {
            format!("{name}:{port}")
        }
        _ if is_host_name(segment) => segment.into(),
        _ => return None,
    };
    is_host(&host).then_some(host)
}

impl Rewrite for Mirror {
    fn rewrite(&self, old: &Image) -> Option<Image> {
        let nested = self.moves.moved(&old.name).filter(|_| !self.holds(old))?;
        let name = match self.layout {
            Layout::Nested => nested,
            Layout::Flat => path::join(&self.to, path::file_name(&nested)),
        };
        Some(Image { name, ..old.clone() })
    }

    fn names(&self, _: &Image) -> bool {
        false
    }

    fn is_sweeping(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirrored_name_leads_back_to_its_source() {
        let mirror = Mirror::new("m.io:5000/all/", &[], Layout::Nested).unwrap();
        for name in ["ghcr.io/a/b", "x.io:5000/a", "my-1.example.com/a", "registry:5000/a", "localhost:80/a"]
        {
            let image = Image::parse(name).unwrap();
            assert_eq!(mirror.source_of(&mirror.rewrite(&image).unwrap()), Some(image));
        }
        assert_eq!(mirror.source_of(&Image::parse("m.io:5000/all/team-1/web").unwrap()), None);
    }
}

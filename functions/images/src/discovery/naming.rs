//! Tells from a name and a value whether the value is an image. Almost any word is a valid
//! reference, and a false match is worse than a reported miss.

use compact_str::CompactString;
use sdk::path;
use sdk::select::contains_word;

use super::shapes;
use crate::reference::{Reference, split_host};

/// What a name says of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Naming {
    /// It is a container's image, or a resourceSelector names it.
    Certain,
    /// `image`, `sidecarImage`, `--init-image`
    Image,
    /// `osImage`, or any image of a virtual machine
    OtherImage,
    /// What stands below `images` or `image`
    Listed,
    /// `IMAGE_DB`, `images`
    Mention,
    Silent,
    /// `chart`, `--taint`
    OtherThing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Image,
    Doubtful,
    NoImage,
}

pub fn squeezed(name: &str) -> CompactString {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The words of a name in any style: `initImage`, `INIT_IMAGE`, `--init-image`, `AWSMachine`.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_ascii_alphanumeric());
        let bytes = rest.as_bytes();
        let starts_word = |at: usize| {
            let is_before_small = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || is_before_small)
        };
        let end = (1..bytes.len()).find(|&at| !bytes[at].is_ascii_alphanumeric() || starts_word(at));
        let word;
        (word, rest) = rest.split_at(end.unwrap_or(bytes.len()));
        (!word.is_empty()).then_some(word)
    })
}

pub fn has_word(name: &str, list: &[&str]) -> bool {
    words(name).any(|word| list.iter().any(|listed| word.eq_ignore_ascii_case(listed)))
}

impl Naming {
    pub fn of(name: &str) -> Self {
        // Of an annotation or a JSON pointer, only the last part says what it holds.
        let name = path::file_name(name);
        if !contains_word(name, "image") {
            return if has_word(name, shapes::OTHER_THINGS) { Self::OtherThing } else { Self::Silent };
        }
        let squeezed = squeezed(name);
        let is_image = shapes::IMAGE_ENDINGS.iter().any(|ending| squeezed.ends_with(ending))
            || shapes::IMAGE_BEGINNINGS.iter().any(|beginning| squeezed.starts_with(beginning));
        if !is_image && has_word(name, shapes::ABOUT_AN_IMAGE) {
            Self::Silent
        } else if has_word(name, shapes::OTHER_IMAGES) {
            Self::OtherImage
        } else if is_image && has_word(name, &["image"]) {
            Self::Image
        } else {
            Self::Mention
        }
    }

    pub fn is_of_image(self) -> bool {
        !matches!(self, Self::Silent | Self::OtherThing)
    }

    /// `is_vouched_for` says that its surroundings are those of an image: a tag, a command.
    pub fn judge(self, reference: Reference, is_vouched_for: bool) -> Verdict {
        let (host, path) = split_host(reference.name);
        if self == Self::Certain {
            return if reference.name == "auto" { Verdict::NoImage } else { Verdict::Image };
        }
        if self == Self::OtherThing || is_something_else(reference) {
            return Verdict::NoImage;
        }
        let has_version = reference.tag.or(reference.digest).is_some();
        if host.is_some() && has_version {
            return Verdict::Image;
        }
        let segments = path.split('/').count();
        let is_well_known = shapes::WELL_KNOWN.contains(&path);
        let is_address = segments == 1 && (path.contains('.') || reference.tag.is_some_and(is_port));
        let is_plausible = host.is_some() || segments == 2 || (has_version && !is_address);
        match self {
            Self::Image if is_plausible || is_vouched_for || is_well_known => Verdict::Image,
            Self::Image => Verdict::Doubtful,
            Self::Listed | Self::Mention if is_well_known && !is_address => Verdict::Image,
            Self::Listed if is_plausible => Verdict::Image,
            // A setting about images may hold a path or a pair, so the value must speak for itself.
            Self::Mention if is_plausible => {
                let is_release = reference.digest.is_some() || reference.tag.is_some_and(is_version);
                let is_sure =
                    host.is_some_and(is_known_registry) || (has_version && (segments > 1 || is_release));
                if is_sure { Verdict::Image } else { Verdict::Doubtful }
            }
            Self::OtherImage if has_version && !is_address && segments == 2 => Verdict::Image,
            Self::OtherImage if host.is_some() || has_version => Verdict::Doubtful,
            _ => Verdict::NoImage,
        }
    }
}

pub fn is_known_registry(host: &str) -> bool {
    host.split(['.', '-', ':']).any(|word| shapes::REGISTRY_WORDS.contains(&word))
}

fn is_version(tag: &str) -> bool {
    let is_numbered = tag.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    tag == "latest" || (is_numbered && tag.contains(['.', 'v']))
}

fn is_port(tag: &str) -> bool {
    tag.parse::<u16>().is_ok_and(|number| number == 80 || number == 443 || number >= 1024)
}

/// A file, a number, a Git repository, a taint or a word with its own meaning.
fn is_something_else(reference: Reference) -> bool {
    let (host, path) = split_host(reference.name);
    let is_other_host =
        |host: &str| shapes::NOT_REGISTRIES.contains(&host) || host.ends_with(".kubernetes.io");
    shapes::NOT_IMAGES.contains(&reference.name)
        || host.is_some_and(is_other_host)
        || reference.tag.is_some_and(|tag| shapes::NOT_TAGS.contains(&tag))
        || shapes::FILE_ENDINGS.iter().any(|ending| path.ends_with(ending))
        || !path.bytes().any(|byte| byte.is_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_are_judged_together() {
        use Verdict::{Doubtful, Image, NoImage};
        for (name, value, verdict) in [
            ("initImage", "busybox", Image),
            ("logical_backup_docker_image", "shop/backup", Image),
            ("sidecar.istio.io/proxyImage", "istio/proxyv2:1.20", Image),
            ("RELATED_IMAGE_SERVER", "docker.io/library/postgres", Image),
            ("IMAGE_DB", "postgres:16", Image),
            ("--reloader", "quay.io/shop/reloader:0.9", Image),
            ("IMAGE_STORE", "assets/prod", Doubtful),
            ("IMAGE_ORIGIN", "static.example.com/shop", Doubtful),
            ("IMAGE_RESIZE", "fit:cover", Doubtful),
            ("IMAGE_BUCKET", "assets/prod", NoImage),
            ("IMAGE_JOB", "job:1.2", Image),
            ("image", "blue", Doubtful),
            ("image", "projects/shop/global/images/base", Doubtful),
            ("osImage", "ubuntu", NoImage),
            ("backgroundImage", "themes/dark", NoImage),
            ("image", "assets/logo.png", NoImage),
            ("pullImage", "true", NoImage),
            ("pilgrimage", "long", NoImage),
            ("IMAGE_CACHE", "redis:6379", NoImage),
            ("IMAGE_RATIO", "16:9", NoImage),
            ("IMAGE_TYPE", "image/png", NoImage),
            ("--image-gc-high-threshold", "85", NoImage),
            ("--upstream", "shop/web:1", NoImage),
            ("--register-with-taints", "example.com/gpu:1", NoImage),
            ("--tolerate", "example.com/gpu:NoSchedule", NoImage),
            ("chart", "ghcr.io/shop/charts/web:1.0.0", NoImage),
            ("plugin", "github.com/shop/plugin:v1", NoImage),
        ] {
            assert_eq!(
                Naming::of(name).judge(Reference::parse(value).unwrap(), false),
                verdict,
                "{name}: {value}"
            );
        }
    }
}

//! What the user is told about a place, and the causes by which many such notes are grouped.

use sdk::{Finding, Severity};

use super::location::Location;

/// Something to tell the user about a place.
#[derive(Clone)]
pub struct Note {
    pub source: usize,
    pub line: usize,
    pub at: Location,
    pub message: String,
    pub cause: Cause,
}

impl Note {
    /// It names the field, but neither the file nor the line.
    pub fn finding(&self, severity: Severity) -> Finding {
        Finding::new(severity, &*self.message).at(&self.at)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    UnseenChart,
    UnseenInput,
    NotBuilt,
    StillBuilt,
    SpeltInTemplate,
    Templated,
    InText,
    Invalid,
    Doubtful,
    StrayValues,
    Prefix,
    UnknownTag,
    UnknownSource,
    Encrypted,
    Unwritable,
    WrittenElsewhere,
    Entry,
    DependentOutside,
    Replacement,
    Guess,
    SideEffect,
    Refused,
}

impl Cause {
    /// What the notes of this cause have in common, and what to do about them.
    pub fn explanation(self) -> (&'static str, &'static str) {
        match self {
            Self::UnseenChart => {
                ("a chart is not here", "add --fetch to download it, or put a copy in the repository")
            }
            Self::UnseenInput => (
                "something that is built cannot be read",
                "correct its path or, if it is remote, add --fetch to download it",
            ),
            Self::NotBuilt => {
                ("an environment is not built", "make it build, or pass it over with --exclude")
            }
            Self::StillBuilt => ("a build keeps an image", "change it by hand, or spare it with --except"),
            Self::SpeltInTemplate => {
                ("a chart's templates spell out images", "make them values, or spare them with --except")
            }
            Self::Templated => {
                ("an image is templated", "change it where its variables are set; --build shows the result")
            }
            Self::InText => ("an image is inside other text", "change it by hand, or spare it with --except"),
            Self::Invalid => ("a reference is not valid", "correct it, or give it an entry in `images`"),
            Self::Doubtful => {
                ("a value may not be an image", "if it is one, write it with its registry and tag")
            }
            Self::StrayValues => {
                ("nothing refers to a file of Helm values", "name the file on the command line")
            }
            Self::Prefix => ("a value only begins images' names", "--build shows the images that come of it"),
            Self::UnknownTag => ("a tag is not written here", "write it, or add --build to learn it"),
            Self::UnknownSource => {
                ("an image's name does not say where it came from", "copy it to the mirror by hand")
            }
            Self::Encrypted => ("a file is encrypted", "change it with `sops edit`"),
            Self::Unwritable => ("a change does not fit the way that an image is written", "make it by hand"),
            Self::WrittenElsewhere => (
                "an image is written outside the paths, where no entry or value reaches it",
                "name that file too, or patch it in the overlay",
            ),
            Self::Entry => ("an entry of `images` cannot follow", "check what its kustomization builds"),
            Self::DependentOutside => (
                "something outside the paths builds on an image",
                "name its directory too, so that it follows",
            ),
            Self::Replacement => {
                ("a replacement sets a part of an image", "--build shows the image that comes of it")
            }
            Self::Guess => ("a default registry is assumed", "write the registry, to be sure"),
            Self::SideEffect => ("a move needs one more change", "review it with the rest"),
            Self::Refused => ("it is refused", ""),
        }
    }
}

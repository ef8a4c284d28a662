//! Releases of Kubernetes, and which of them have a kind or a field.

use std::fmt;
use std::str::FromStr;

use sdk::Identity;

/// The first and last release that `types.txt` describes.
const OLDEST: u16 = 33;
const NEWEST: u16 = 37;

/// API versions that went before the oldest release: the release that no longer served them, the
/// version, and its kinds if not all of them went then. The first line that fits counts.
const REMOVED: [(u16, &str, &[&str]); 23] = [
    (22, "extensions/v1beta1", &["Ingress"]),
    (16, "extensions/v1beta1", &[]),
    (16, "apps/v1beta1", &[]),
    (16, "apps/v1beta2", &[]),
    (
        22,
        "admissionregistration.k8s.io/v1beta1",
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    ),
    (22, "apiextensions.k8s.io/v1beta1", &[]),
    (22, "apiregistration.k8s.io/v1beta1", &[]),
    (22, "certificates.k8s.io/v1beta1", &[]),
    (22, "coordination.k8s.io/v1beta1", &[]),
    (22, "networking.k8s.io/v1beta1", &["Ingress", "IngressClass"]),
    (22, "rbac.authorization.k8s.io/v1beta1", &[]),
    (22, "scheduling.k8s.io/v1beta1", &[]),
    (22, "storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"]),
    (25, "autoscaling/v2beta1", &[]),
    (25, "batch/v1beta1", &[]),
    (25, "discovery.k8s.io/v1beta1", &[]),
    (25, "events.k8s.io/v1beta1", &[]),
    (25, "node.k8s.io/v1beta1", &[]),
    (25, "policy/v1beta1", &[]),
    (26, "autoscaling/v2beta2", &[]),
    (26, "flowcontrol.apiserver.k8s.io/v1beta1", &[]),
    (29, "flowcontrol.apiserver.k8s.io/v1beta2", &[]),
    (32, "flowcontrol.apiserver.k8s.io/v1beta3", &[]),
];

/// A minor release: `34` for 1.34.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Release(u16);

impl FromStr for Release {
    type Err = String;

    /// Takes `1.34`, and `v1.34.2-eks-1` as `kubectl version` prints it.
    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next()?.parse().ok());
        minor
            .map(Self)
            .ok_or_else(|| format!("expected a release of Kubernetes, such as 1.{NEWEST}, found {text:?}"))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl Release {
    /// What a user should know, if its fields are not known.
    pub fn caveat(self) -> Option<String> {
        let nearest = self.nearest_known();
        (nearest != self)
            .then(|| format!("Kubernetes {self} is checked with the kinds and fields of {nearest}."))
    }

    fn nearest_known(self) -> Self {
        Self(self.0.clamp(OLDEST, NEWEST))
    }

    /// Whether it may serve an alpha or beta version that no known release has.
    pub(crate) fn may_serve_unknown(self, identity: &Identity) -> bool {
        let (version, kind) = (identity.api_version.as_str(), identity.kind.as_str());
        let removal = REMOVED
            .iter()
            .find(|(_, gone, kinds)| *gone == version && (kinds.is_empty() || kinds.contains(&kind)));
        self != self.nearest_known()
            && (version.contains("alpha") || version.contains("beta"))
            && removal.is_none_or(|(release, ..)| self.0 < *release)
    }
}

/// The releases that have a type or a field.
#[derive(Clone, Copy)]
pub struct Releases {
    first: u16,
    last: u16,
}

impl Releases {
    /// Parts `string@34-37` into `string` and its releases.
    pub fn split_off(word: &str) -> (&str, Self) {
        let Some((rest, range)) = word.split_once('@') else {
            return (word, Self { first: OLDEST, last: NEWEST });
        };
        let bounds =
            range.split_once('-').and_then(|(first, last)| first.parse().ok().zip(last.parse().ok()));
        let (first, last) = bounds.expect("a range is two numbers");
        (rest, Self { first, last })
    }

    /// With no release chosen, what any release has counts.
    pub fn include(self, release: Option<Release>) -> bool {
        release.is_none_or(|release| (self.first..=self.last).contains(&release.nearest_known().0))
    }
}

#[test]
fn the_known_releases_are_those_of_the_table() {
    let releases: Vec<_> = (OLDEST..=NEWEST).map(|minor| format!("v1_{minor}")).collect();
    assert!(include_str!("built_in/types.txt").contains(&format!(" in {}.\n", releases.join(", "))));
}

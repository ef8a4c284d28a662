//! The annotations that orchestrators and functions agree on, and annotations with typed values.

pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
pub const PATH: &str = "internal.config.kubernetes.io/path";
pub const INDEX: &str = "internal.config.kubernetes.io/index";
pub const ID: &str = "internal.config.kubernetes.io/id";
pub const PACKAGE_PATH: &str = "internal.config.kubernetes.io/package-path";
pub const LEGACY_PATH: &str = "config.kubernetes.io/path";
pub const LEGACY_INDEX: &str = "config.kubernetes.io/index";
pub const LEGACY_ID: &str = "config.k8s.io/id";

/// Whether kpt, kustomize or Porch adds this annotation on the way in and removes it afterwards.
pub fn is_orchestrators(key: &str) -> bool {
    key.starts_with("internal.config.kubernetes.io/")
        || key.starts_with("internal.config.k8s.io/")
        || matches!(key, LEGACY_PATH | LEGACY_INDEX | LEGACY_ID | "kustomize.config.k8s.io/id")
}

/// An annotation with a fixed set of values. The first is its default.
pub struct Typed<T: 'static> {
    pub key: &'static str,
    values: &'static [(&'static str, T)],
}

impl Typed<bool> {
    pub const fn flag(key: &'static str) -> Self {
        Self::new(key, &[("false", false), ("true", true)])
    }
}

impl<T: Copy + PartialEq> Typed<T> {
    pub const fn new(key: &'static str, values: &'static [(&'static str, T)]) -> Self {
        Self { key, values }
    }

    pub fn default(&self) -> T {
        self.values[0].1
    }

    pub fn parse(&self, text: &str) -> Option<T> {
        self.values.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, value)| *value)
    }

    pub fn allowed(&self) -> String {
        self.values.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
    }

    /// The edit that gives the annotation this value, for `Resource::annotated`.
    pub fn is(&self, value: T) -> (&'static str, Option<&'static str>) {
        (self.key, self.values.iter().find(|(_, known)| *known == value).map(|(name, _)| *name))
    }
}

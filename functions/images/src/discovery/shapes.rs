//! Where images are, and what only looks like one. This file is data; the rest of the search reads it.
//!
//! A *name* is a key, an env variable, a flag or a Helm parameter. Names are compared *squeezed*: in
//! lower case and without punctuation, so `imageTag`, `IMAGE_TAG`, `--image-tag` and `image.tag` are one.

/// A name that ends in one of these holds an image.
pub const IMAGE_ENDINGS: &[&str] = &["image", "imagename", "imageref", "imagereference"];
/// So does a name that begins so, by the convention of the Operator Lifecycle Manager.
pub const IMAGE_BEGINNINGS: &[&str] = &["relatedimage"];
/// Beside `image` in a name, these say that it holds something about an image, and not the image.
#[rustfmt::skip]
pub const ABOUT_AN_IMAGE: &[&str] = &[
    "arch", "bucket", "cdn", "dir", "directory", "digest", "family", "file", "folder", "format", "host", "id", "path", "policy", "port",
    "prefix", "project", "pull", "registry", "repo", "repository", "secret", "secrets", "selector", "server",
    "service", "sha", "size", "stream", "suffix", "tag", "type", "uri", "url", "version",
];
/// Names with these words hold addresses, charts, sources or labels, whatever their values look like.
#[rustfmt::skip]
pub const OTHER_THINGS: &[&str] = &[
    "chart", "charts", "dsn", "endpoint", "git", "github", "label", "labels", "module", "selector", "taint",
    "taints", "uri", "url",
];
/// Kinds and names with these words have images that are disks or pictures.
#[rustfmt::skip]
pub const OTHER_IMAGES: &[&str] = &[
    "ami", "avatar", "background", "banner", "boot", "compute", "disk", "droplet", "icon", "instance", "logo",
    "machine", "os", "splash", "thumbnail", "vm", "wallpaper",
];

/// The parts of a split reference. Each may follow the image's own name, as in `sidecarImageTag`.
pub const REPOSITORY: &[&str] = &["repository", "repo"];
pub const REGISTRY: &[&str] = &["registry"];
pub const TAG: &[&str] = &["tag", "version"];
pub const DIGEST: &[&str] = &["digest", "sha"];
/// A `repository` with one of these beside it holds sources or charts.
pub const BESIDE_SOURCES: &[&str] = &["branch", "chart", "commit", "owner", "revision"];
/// A mapping with one of these describes a container.
pub const BESIDE_CONTAINERS: &[&str] =
    &["args", "command", "env", "imagepullpolicy", "imagepullsecrets", "pullpolicy", "replicas", "resources"];
/// A list whose name ends in one of these holds containers.
pub const CONTAINER_LISTS: &[&str] = &["containers", "sidecars", "steps"];
/// In Helm values, these keys give the registry of the images below and beside them.
pub const SHARED_REGISTRY: &[&str] = &["imageregistry", "containerregistry", "registry", "hub", "baserepo"];

/// Nothing below these keys is an image.
#[rustfmt::skip]
pub const CLOSED_KEYS: &[&str] = &[
    "openAPIV3Schema", "openAPISchema", "labels", "commonLabels", "podLabels", "matchLabels", "selector",
    "nodeSelector", "matchExpressions", "managedFields", "imagePullSecrets",
    "kubectl.kubernetes.io/last-applied-configuration", "config.kubernetes.io/function",
];
/// Nor below these at the top of a resource.
pub const CLOSED_TOP_KEYS: &[&str] = &["status", "sops"];
/// Schemas, and the configs of build tools and functions. An empty kind is every kind of its group.
pub const CLOSED_KINDS: &[(&str, &str)] = &[
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("skaffold", ""),
    ("kpt.dev", ""),
    (sdk::CATALOG_GROUP, ""),
    (sdk::GROUP, ""),
];
/// Their `image` names a repository to watch, and must not get a tag.
pub const WATCHING_KINDS: &[(&str, &str)] = &[("image.toolkit.fluxcd.io", "ImageRepository")];
/// Argo CD Image Updater's annotations begin so. Those with these endings hold names, with ranges to watch.
pub const UPDATER_PREFIX: &str = "argocd-image-updater.argoproj.io/";
pub const UPDATER_NAMES: &[&str] = &["/image-list", ".kustomize.image-name"];
/// More fields that hold such a name: the kind, the key above the field, and its own.
pub const WATCHING_FIELDS: &[(&str, &str, &str)] = &[
    ("ImageUpdater", "images", "imageName"),
    ("ImageUpdater", "kustomize", "name"),
    ("Warehouse", "image", "repoURL"),
];
/// The `spec.package` of this group's kinds is an image, and without a host it is in this registry.
pub const PACKAGES: (&str, &str) = ("pkg.crossplane.io", "xpkg.crossplane.io");

/// A host with one of these words, between dots and dashes, is a registry.
#[rustfmt::skip]
pub const REGISTRY_WORDS: &[&str] = &[
    "artifactory", "azurecr", "cr", "docker", "ecr", "gcr", "ghcr", "harbor", "mcr", "mirror", "nvcr", "quay", "registry",
    "xpkg",
];

/// Values that are words with a meaning of their own. Istio replaces `auto`.
pub const NOT_IMAGES: &[&str] = &["auto", "default", "false", "none", "true"];
/// Hosts of sources and prefixes of labels. The latter also with anything before a dot.
pub const NOT_REGISTRIES: &[&str] = &["github.com", "gitlab.com", "bitbucket.org", "kubernetes.io"];
/// What follows the colon in a taint or a label.
pub const NOT_TAGS: &[&str] = &["NoSchedule", "NoExecute", "PreferNoSchedule", "true", "false"];
#[rustfmt::skip]
pub const FILE_ENDINGS: &[&str] = &[
    ".gif", ".ico", ".img", ".iso", ".jpeg", ".jpg", ".json", ".png", ".qcow2", ".svg", ".tar", ".webp", ".yaml",
];
/// Docker Hub's images that one word is enough to recognise.
#[rustfmt::skip]
pub const WELL_KNOWN: &[&str] = &[
    "alpine", "bash", "busybox", "caddy", "cassandra", "centos", "debian", "elasticsearch", "golang", "haproxy",
    "httpd", "influxdb", "mariadb", "memcached", "mongo", "mysql", "nats", "nginx", "postgres", "python",
    "rabbitmq", "redis", "traefik", "ubuntu", "wordpress", "zookeeper",
];

/// What another tool's object holds at a path. Lists are stepped through without being named.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// Helm values, as a mapping or as text, or Helm parameters.
    Values,
    /// kustomize's `images` entries, or Argo CD's strings for them.
    Overrides,
    /// Paths and names, which are never images.
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Kustomize,
    KustomizeTransformer,
    FluxKustomization,
    HelmRelease,
    /// Flux's HelmRepository and OCIRepository.
    FluxSource,
    ArgoCd,
    /// `.argocd-source.yaml`
    ArgoCdSource,
    /// Rancher Fleet's `fleet.yaml`.
    Fleet,
    /// The Helm controller of k3s and RKE2.
    HelmChart,
}

/// By group and kind.
pub const TOOLS: &[(&str, &str, Tool)] = &[
    ("kustomize.config.k8s.io", "Kustomization", Tool::Kustomize),
    ("kustomize.config.k8s.io", "Component", Tool::Kustomize),
    ("", "ImageTagTransformer", Tool::KustomizeTransformer),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", Tool::FluxKustomization),
    ("helm.toolkit.fluxcd.io", "HelmRelease", Tool::HelmRelease),
    ("source.toolkit.fluxcd.io", "HelmRepository", Tool::FluxSource),
    ("source.toolkit.fluxcd.io", "OCIRepository", Tool::FluxSource),
    ("helm.fluxcd.io", "HelmRelease", Tool::HelmRelease),
    ("argoproj.io", "Application", Tool::ArgoCd),
    ("argoproj.io", "ApplicationSet", Tool::ArgoCd),
    ("helm.cattle.io", "HelmChart", Tool::HelmChart),
    ("helm.cattle.io", "HelmChartConfig", Tool::HelmChart),
];

impl Tool {
    /// Each path is the last keys of a field's path.
    pub fn fields(self) -> &'static [(&'static [&'static str], Holds)] {
        match self {
            Self::Kustomize => &[
                (&["images"], Holds::Overrides),
                (&["imageTags"], Holds::Overrides),
                (&["helmCharts", "valuesInline"], Holds::Values),
                (&["resources"], Holds::Nothing),
                (&["bases"], Holds::Nothing),
                (&["components"], Holds::Nothing),
                (&["replacements"], Holds::Nothing),
                (&["vars"], Holds::Nothing),
                (&["files"], Holds::Nothing),
                (&["envs"], Holds::Nothing),
            ],
            Self::KustomizeTransformer => &[(&["imageTag"], Holds::Overrides)],
            Self::FluxKustomization => &[(&["spec", "images"], Holds::Overrides)],
            Self::HelmRelease => &[
                (&["spec", "values"], Holds::Values),
                (&["postRenderers", "kustomize", "images"], Holds::Overrides),
                (&["spec", "chart"], Holds::Nothing),
            ],
            Self::FluxSource => &[],
            Self::Fleet => &[
                (&["helm", "values"], Holds::Values),
                (&["helm", "repo"], Holds::Nothing),
                (&["imageScans"], Holds::Nothing),
            ],
            Self::ArgoCd | Self::ArgoCdSource => &[
                (&["helm", "values"], Holds::Values),
                (&["helm", "valuesObject"], Holds::Values),
                (&["helm", "parameters"], Holds::Values),
                (&["kustomize", "images"], Holds::Overrides),
            ],
            Self::HelmChart => {
                &[(&["spec", "valuesContent"], Holds::Values), (&["spec", "set"], Holds::Values)]
            }
        }
    }
}

/// The lists of a kustomization whose items are files, directories or URLs to build from.
pub const KUSTOMIZE_INPUTS: &[&str] = &["resources", "bases", "generators"];
/// The lists whose items work on what has been gathered so far.
pub const KUSTOMIZE_STEPS: &[&str] = &["components", "transformers"];
pub const KUSTOMIZE_PATCHES: &[&str] = &["patches", "patchesJson6902", "patchesStrategicMerge"];
pub const KUSTOMIZE_GENERATORS: &[&str] = &["configMapGenerator", "secretGenerator"];

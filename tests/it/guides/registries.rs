//! Two real registries on loopback, which stand in for the hosts that guides name.

use crate::registry::real::Registry;
use crate::support::Scratch;

const SOURCE: &str = "registry.example.com";
const MIRROR: &str = "mirror.example.com";

/// What the source holds.
const IMAGES: &[&str] = &["shop/web:1.0", "shop/web:2.0", "shop/worker:1.0", "shop/cache:7"];

pub struct Registries {
    source: Registry,
    mirror: Registry,
    /// Stands for Docker's directory, so that no login is found.
    settings: Scratch,
}

impl Registries {
    pub fn start() -> Self {
        let (source, mirror, settings) = (Registry::start(""), Registry::start(""), Scratch::new());
        for image in IMAGES {
            source.push(image, image);
        }
        Self { source, mirror, settings }
    }

    pub fn aimed_at(&self, script: &str) -> String {
        let script = script.replace(SOURCE, &self.source.host).replace(MIRROR, &self.mirror.host);
        format!("export DOCKER_CONFIG='{}'\n{script}", self.settings.path("").display())
    }

    pub fn as_in_guides(&self, output: &str) -> String {
        let as_path = self.source.host.replace(':', "-");
        output.replace(&self.source.host, SOURCE).replace(&as_path, SOURCE).replace(&self.mirror.host, MIRROR)
    }
}

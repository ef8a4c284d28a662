//! The groups and kinds that a fleet is described in.

use sdk::{GROUP, Identity};

pub const METADATA_GROUP: &str = "metadata.nephio.org";
pub const TOPOLOGY_GROUP: &str = "topology.nephio.org";
pub const DEPLOYMENT_GROUP: &str = "deployment.nephio.org";
pub const INFRA_GROUP: &str = "infra.nephio.org";

/// What a kind means to a fleet.
pub trait Kinds {
    fn is_helm_chart(&self) -> bool;

    /// The resource that holds a deployment's state.
    fn is_deployment_resource(&self) -> bool;

    /// Whether this kind states intent to an orchestrator, and never reaches a cluster.
    fn is_intent(&self) -> bool;
}

impl Kinds for Identity {
    fn is_helm_chart(&self) -> bool {
        self.is("workload.nephio.org", "HelmChart")
    }

    fn is_deployment_resource(&self) -> bool {
        self.is(DEPLOYMENT_GROUP, "Deployment")
    }

    fn is_intent(&self) -> bool {
        let group = self.group();
        [GROUP, METADATA_GROUP, TOPOLOGY_GROUP, DEPLOYMENT_GROUP, INFRA_GROUP].contains(&group)
            || group.ends_with(".plugin.nephio.org")
            || self.is_kptfile()
            || self.is_helm_chart()
    }
}

//! The four everyday functions, from outside.

pub mod cases;
pub mod file_forms;
mod kpt;
mod kubectl_patch;
pub mod limits;
mod manuals;
mod properties;
mod resource_list;

/// A call of each function that changes [`MANIFESTS`].
const CALLS: [&str; 4] =
    ["kweave-images web=web:2", "kweave-labels team=shop", "kweave-metadata", "kweave-merge"];

const MANIFESTS: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: web # café
spec:
  containers:
  - {name: web, image: \"web:1\"}
---
apiVersion: metadata.nephio.org/v1alpha1
kind: Site
metadata:
  name: north
  annotations:
    nephio.org/rename: site
spec:
  region: north
";

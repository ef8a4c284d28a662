//! The files that no function or command may harm, and what other programs may do to files.

mod files;
mod kustomize;
mod programs;
mod sops;

fn service(name: &str) -> String {
    format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\n")
}

fn kptfile(pipeline: &str) -> String {
    format!("apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\npipeline:\n  {pipeline}\n")
}

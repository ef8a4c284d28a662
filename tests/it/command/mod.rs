//! The `kweave` command, as its users meet it.

mod approve;
mod confinement;
mod file_forms;
mod fleet_commands;
mod git;
mod interruptions;
mod kpt;
mod limits;
mod mistakes;
mod preview;
mod sites_csv;
mod terminal;

use crate::support::Scratch;

fn service(name: &str) -> String {
    format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\n")
}

/// [`service`] after `kweave-labels team=blue`.
fn labelled(name: &str) -> String {
    service(name) + "  labels:\n    team: blue\n"
}

const LABEL: &str = "{exec: kweave-labels team=blue}";

fn kptfile(mutators: &str) -> String {
    format!(
        "apiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata:\n  name: app\npipeline:\n  mutators: [{mutators}]\n"
    )
}

/// One Service in `web.yaml`, under a pipeline.
fn package(mutators: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("Kptfile", kptfile(mutators)).write("web.yaml", service("web"));
    scratch
}

/// What `kweave init` writes, under a name that does not depend on the directory.
fn fleet() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("kweave init edge && mv edge/* edge/.gitattributes . && rmdir edge").success();
    scratch
}

/// [`fleet`] with more sites, which all get the starter's template.
fn fleet_of(sites: usize) -> Scratch {
    let scratch = fleet();
    let rows: String = (0..sites).map(|number| format!("eu/{number},edge,eu\n")).collect();
    scratch.write("sites.csv", format!("id,tier,region\n{rows}"));
    scratch.run("kweave site add --from sites.csv && rm sites.csv").success();
    scratch
}

const TEMPLATE: &str = "templates/hello/v1/workload.yaml";

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn copy(original: &Scratch) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&format!("cp -pR '{}'/. .", original.path("").display())).success();
    scratch
}

/// Runs a command that must fail with `words`, and change no file.
#[track_caller]
fn refused(scratch: &Scratch, command: &str, words: &[&str]) {
    let before = scratch.files();
    scratch.run(command).failure(words);
    assert!(scratch.files() == before, "`{command}` changed a file");
}

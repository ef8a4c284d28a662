//! How a render finds `kweave-starlark`. That is a package of its own, so a script plays its part here.

use super::{config_map, kptfile, package, refused};
use crate::support::Scratch;

const FUNCTION: &str = "{image: 'gcr.io/kpt-fn/starlark:v0.4.3', configMap: {source: pass}}";
const INSTALL: &str = "cargo install --locked --path functions/starlark";

fn install(scratch: &Scratch, directory: &str) {
    let program = format!("{directory}/kweave-starlark");
    scratch.write(&program, "#!/bin/sh\nexec /bin/sed \"s/: before/: $1 $2/\"\n");
    scratch.run(&format!("chmod +x {program}")).success();
}

#[test]
fn it_is_found_beside_kweave_or_on_the_path_and_never_in_the_package() {
    let (tools, scratch) = (Scratch::new(), package("", &config_map("web")));
    let before = config_map("web") + "data:\n  value: before\n";
    scratch.write("sub/Kptfile", kptfile(FUNCTION)).write("sub/app.yaml", &before);
    // A hard link, where there can be one, spares copying the binary.
    tools.run("mkdir own links; ln $(command -v kweave) own || cp $(command -v kweave) own").success();
    let root = tools.path("");
    let render = |path: &str| format!("TOOLS={}; PATH={path} $TOOLS/own/kweave render", root.display());

    for directory in [".", "bin", "sub"] {
        install(&scratch, directory);
    }
    std::os::unix::fs::symlink(scratch.path("bin/kweave-starlark"), tools.path("links/kweave-starlark"))
        .unwrap();
    refused(&scratch, &render(":.:bin:$PWD:$PWD/bin:$PWD/sub:$TOOLS/links"), &["sub/Kptfile:5", INSTALL]);

    for (directory, path) in [("other", "$PWD/bin:$TOOLS/other"), ("own", "$TOOLS/none")] {
        install(&tools, directory);
        scratch.write("sub/app.yaml", &before).run(&render(path)).success();
        assert_eq!(scratch.data()["sub/app.yaml"][0]["data"]["value"], "--stand-in v0.4.3");
    }
}

//! What a fleet generates follows from its templates, so it is not edited in passing.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use kweave_images::discovery::Scope;
use nephio::Layout;
use sdk::{Manifests, Report, Resource, path, read_file};
use yaml::{Stream, parallel};

use crate::file::File;

/// Takes the generated files out of the named paths, and says how many those held.
pub fn set_aside(files: &mut [File], top: &Path) -> usize {
    let fleets = files.iter().filter(|file| file.mentions_fleet);
    let fleets: HashSet<_> = fleets.map(|file| path::directory(&file.source.file)).collect();
    if fleets.is_empty() {
        return 0;
    }
    let is_in_fleet = |file: &&str| path::ancestors(file).any(|above| fleets.contains(above));
    let paths = files.iter().map(|file| file.source.file.as_str()).filter(is_in_fleet);
    let resources: Vec<_> =
        parallel::map(paths, |file| resources_in(top, file)).into_iter().flatten().flatten().collect();
    let marks = Layout::of(&resources).generated(&resources);
    let marked = resources.iter().zip(marks).filter(|(_, is_generated)| *is_generated);
    let generated: HashSet<_> = marked.map(|(resource, _)| resource.file()).collect();
    let mut named = 0;
    for file in files.iter_mut().filter(|file| generated.contains(file.source.file.as_str())) {
        named += usize::from(file.source.scope == Scope::Named);
        file.source.scope = Scope::Excluded;
    }
    named
}

/// `None` for a file that cannot be read, which the search has reported already.
fn resources_in(top: &Path, file: &str) -> Option<Vec<Resource>> {
    let stream = Stream::parse(read_file(top.join(file)).ok()?).ok()?;
    Some(Manifests::take_apart(stream, Some(&Arc::from(file)), &mut Report::default()).1)
}

//! What the targets in `fuzz/` check. Each function panics if a law is broken for its input.
//! The inputs that once broke one are in `testdata/fuzz`, and run as tests.

mod conflicts;
mod editor;
mod environments;
mod fleet_files;
mod functions;
mod layouts;
mod lists;
mod validation;

pub use self::conflicts::conflict_markers;
pub use self::editor::{comments, editor};
pub use self::environments::environments;
pub use self::fleet_files::fleet_files;
pub use self::functions::{
    field_path, image_reference, replacement_path, selector, setter_pattern, text_references,
};
pub use self::layouts::layouts;
pub use self::lists::lists;
pub use self::validation::validation;

#[cfg(test)]
mod tests {
    #[test]
    fn the_kept_inputs_break_no_law() {
        type Target = (&'static str, fn(&[u8]));
        let targets: &[Target] = &[
            ("lists", super::lists),
            ("environments", super::environments),
            ("fleet_files", super::fleet_files),
            ("layouts", super::layouts),
            ("editor", super::editor),
            ("image_reference", super::image_reference),
            ("field_path", super::field_path),
            ("selector", super::selector),
            ("comments", super::comments),
            ("replacement_path", super::replacement_path),
            ("setter_pattern", super::setter_pattern),
            ("text_references", super::text_references),
            ("conflict_markers", super::conflict_markers),
            ("validation", super::validation),
        ];
        for (name, target) in targets {
            let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/fuzz").join(name);
            for file in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                println!("{}", file.display());
                target(&std::fs::read(file).unwrap());
            }
        }
    }
}

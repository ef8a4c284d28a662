//! Keeps `schemas/` true to the Rust types. `KWEAVE_UPDATE_SCHEMAS=1 cargo test schemas` rewrites it.

use crate::registry::FUNCTIONS;

#[test]
fn the_schemas_match_the_types() {
    let of_functions = FUNCTIONS.iter().map(|function| (function.name(), (function.schema)()));
    for (name, schema) in
        of_functions.chain([("fleet", sdk::schema_of_kind::<nephio::Settings>(sdk::API_VERSION, "Fleet"))])
    {
        let file = format!("{}/schemas/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let text = format!("{schema:#}\n");
        if std::env::var_os("KWEAVE_UPDATE_SCHEMAS").is_some() {
            std::fs::write(&file, &text).unwrap();
        }
        assert_eq!(std::fs::read_to_string(&file).unwrap(), text, "{file} is out of date");
    }
}

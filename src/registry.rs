//! Every function that runs in this process. Binaries, `eval`, pipelines and schemas all come from here.

use std::process::ExitCode;

use nephio::Layout;
use sdk::{BuiltIn, Configure, Function, Spared};

use crate::fleet_functions::{Place, Prepare, Schedule};

/// Declares each function's entry point, and the tables of them all.
macro_rules! functions {
    ($($name:ident: $function:ty,)*) => {
        pub(crate) const FUNCTIONS: &[BuiltIn] = &[$(built_in::<$function>()),*];

        $(
            #[doc = concat!("Runs `kweave-", stringify!($name), "`.")]
            pub fn $name() -> ExitCode {
                sdk::main_of(&built_in::<$function>())
            }
        )*
    };
}

functions! {
    images: kweave_images::Images,
    labels: kweave_labels::Labels,
    annotations: kweave_annotations::Annotations,
    metadata: kweave_metadata::MetadataIndex,
    merge: kweave_merge::Merge,
    namespace: kweave_namespace::Namespace,
    replacements: kweave_replacements::Replacements,
    setters: kweave_setters::Setters,
    validate: kweave_validate::Validate,
    place: Place,
    prepare: Prepare,
    schedule: Schedule,
}

/// What a fleet generates follows from its templates, so no function edits it in passing.
pub(crate) const fn built_in<F: Function + Configure>() -> BuiltIn {
    BuiltIn::of::<F>().sparing(Spared {
        is_cause: |resource| resource.is(sdk::GROUP, "Fleet"),
        among: |resources| Layout::of(resources).generated(resources),
    })
}

/// The three that run fleets come last in the table.
const FLEET_FUNCTION_COUNT: usize = 3;

/// The functions that a template's own pipeline may call: all but those that run fleets.
pub(crate) fn for_templates() -> &'static [BuiltIn] {
    &FUNCTIONS[..FUNCTIONS.len() - FLEET_FUNCTION_COUNT]
}

#[cfg(feature = "cli")]
pub(crate) fn runs_fleets(function: &BuiltIn) -> bool {
    for_templates().iter().all(|other| other.name() != function.name())
}

/// The functions of `kweave render`.
#[cfg(feature = "cli")]
pub(crate) const RENDERING: pipeline::Functions = pipeline::Functions {
    all: FUNCTIONS,
    for_fleets: &[
        BuiltIn::of::<Prepare>(),
        BuiltIn::of::<kweave_metadata::MetadataIndex>(),
        BuiltIn::of::<Schedule>(),
    ],
    results: None,
};

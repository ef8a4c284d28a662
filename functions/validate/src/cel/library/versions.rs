//! `semver('1.2.3')` and its methods.

use cel::Env;
use cel::common::types::{BOOL_TYPE, CelBool, Kind, STRING_TYPE, Type};
use semver::{BuildMetadata, Version};

use super::{
    Arguments, Declared, Hidden, Outcome, boolean, declare_order, error, global, integer, member, string_at,
};

const VERSION: Type = Type::simple_type(Kind::Opaque, "kubernetes.Semver");

impl Hidden for Version {
    fn cel_type() -> &'static Type {
        static TYPE: Type = VERSION;
        &TYPE
    }
}

pub fn declare(env: &mut Env) -> Declared {
    global(env, "semver", [STRING_TYPE], version)?;
    global(env, "semver", [STRING_TYPE, BOOL_TYPE], version)?;
    global(env, "isSemver", [STRING_TYPE], |args| boolean(parse(&args).is_some()))?;
    global(env, "isSemver", [STRING_TYPE, BOOL_TYPE], |args| boolean(parse(&args).is_some()))?;
    member(env, "major", [VERSION], |args| integer(Version::at(&args, 0).major as i64))?;
    member(env, "minor", [VERSION], |args| integer(Version::at(&args, 0).minor as i64))?;
    member(env, "patch", [VERSION], |args| integer(Version::at(&args, 0).patch as i64))?;
    declare_order::<Version>(env)
}

fn version<'b, 'v>(args: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    parse(&args).ok_or_else(|| error("semver() was given a text that is not a version"))?.into_outcome()
}

/// The build is left out, since it counts in no comparison.
fn parse(args: &Arguments) -> Option<Version> {
    let is_lenient =
        args.get(1).and_then(|flag| flag.downcast_ref::<CelBool>()).is_some_and(|flag| *flag.inner());
    let text = string_at(args, 0);
    let version = if is_lenient { Version::parse(&normalised(text)) } else { Version::parse(text) };
    Some(Version { build: BuildMetadata::EMPTY, ..version.ok()? })
}

/// `v01.2` becomes `1.2.0`.
fn normalised(text: &str) -> String {
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
        let rest = part.trim_start_matches('0');
        let keeps_a_zero = rest.len() < part.len() && !rest.starts_with(|next: char| next.is_ascii_digit());
        if keeps_a_zero { &part[part.len() - rest.len() - 1..] } else { rest }
    });
    parts.chain(["0", "0"]).take(3).collect::<Vec<_>>().join(".")
}

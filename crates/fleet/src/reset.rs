//! Gives up a deployment's hand edits.

use nephio::annotations::{DETACH, DIVERGED, EDITED, INPUTS_DIGEST, PLACEMENT, PREPARED, PREPARED_DIGEST};
use sdk::Result;

use crate::{Package, stamp};

/// An inputs digest that no inputs match.
const NO_INPUTS: &str = "v2-reset";

/// Has the next run generate the deployment anew, unless it is edited again before that.
pub fn reset(package: &mut Package) -> Result<()> {
    let id = &package.id;
    if package.recorded(PLACEMENT)?.is_none() {
        return Err(format!("{id} was written by hand, so there is nothing to generate it from").into());
    }
    if package.get(&DETACH)? {
        return Err(format!("{id} is detached; remove the annotation {} from it first", DETACH.key).into());
    }
    let data = stamp::of(package.data_digest());
    package.record(&[
        PREPARED.is(false),
        (INPUTS_DIGEST, Some(NO_INPUTS)),
        (PREPARED_DIGEST, Some(&data)),
        (EDITED, None),
        (DIVERGED.key, None),
    ])
}

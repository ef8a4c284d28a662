//! A package's [`State`], as annotations on its Deployment resource.
//!
//! An approval is `nephio.org/approved`, and on the next line its subject. Git never merges changes to
//! two neighbouring lines, so no merge can join one branch's `"true"` to another branch's subject.
//! A `Manual` resource can carry the same two lines, and is then called a holder.

use fleet::state::{Approval, HandEdit, State, Subject, Terms};
use fleet::{Package, is_state};
use nephio::annotations::{
    AFTER, APPROVE, APPROVED, APPROVED_DATA, Approve, DETACH, DIVERGED, EARLIER_APPROVAL, EDITED,
    EDITED_FIELDS, FAILURE, INPUTS_DIGEST, PLACEMENT, PREPARED, PREPARED_DIGEST, PREPARED_FROM, REFUSAL,
    REMOVED, USED_APPROVAL,
};
use sdk::annotations::is_orchestrators;
use sdk::{Report, Resource, Result};
use yaml::Digest;

/// Begins each digest, to say how it was made.
pub const PREFIX: &str = "v2-";

pub fn stamp(digest: Digest) -> String {
    format!("{PREFIX}{digest}")
}

fn digest(text: &str) -> Option<Digest> {
    Digest::parse(text.strip_prefix(PREFIX).unwrap_or(text))
}

/// The digest of the data, and then, after a slash each, the two of the terms.
fn subject(text: &str) -> Option<Subject> {
    match text.split('/').map(digest).collect::<Option<Vec<_>>>()?[..] {
        [data] => Some(data.into()),
        [data, objects, replaces] => Some(Subject { data, terms: Some(Terms { objects, replaces }) }),
        _ => None,
    }
}

fn subject_text(subject: Subject) -> String {
    match subject.terms {
        Some(Terms { objects, replaces }) => format!("{}/{objects}/{replaces}", stamp(subject.data)),
        None => stamp(subject.data),
    }
}

/// Sets the package's state from its resources.
pub fn read(package: &mut Package) -> Result<()> {
    let mut state = package.deployment_resource().map(state_in).transpose()?.unwrap_or_default();
    (state.approval.is_given, state.approval.subject) = claim(package, &state)?;
    *package.state = state;
    Ok(())
}

/// What the Deployment resource alone says.
fn state_in(resource: &Resource) -> Result<State> {
    let text = |key| resource.annotation(key);
    let words = |key| text(key).map(|text| text.unwrap_or_default().split_whitespace());
    let mut edited = words(EDITED)?.map(digest);
    let fields = words(EDITED_FIELDS)?.map(Into::into).collect();
    Ok(State {
        placement: text(PLACEMENT)?.map(Into::into),
        after: text(AFTER)?.into_iter().flat_map(|names| names.split(',')).map(Into::into).collect(),
        is_detached: resource.get(&DETACH)?,
        inputs: text(INPUTS_DIGEST)?.and_then(digest),
        trial: None,
        // A damaged digest matches no data, so that a hand edit is not overwritten.
        generated: text(PREPARED_DIGEST)?.map(|text| digest(text).unwrap_or_else(|| Digest::of_text(text))),
        hand_edit: edited.next().flatten().map(|trial| HandEdit {
            trial,
            data: edited.next().flatten(),
            fields,
        }),
        is_diverged: resource.get(&DIVERGED)?,
        has_conflict: false,
        is_prepared: resource.get(&PREPARED)?,
        validated: text(PREPARED_FROM)?.and_then(digest),
        refusal: text(REFUSAL)?.map(Into::into),
        failure: text(FAILURE)?.map(Into::into),
        is_removed: resource.get(&REMOVED)?,
        approval: Approval {
            is_given: resource.get(&APPROVED)?,
            subject: text(APPROVED_DATA)?.and_then(subject),
            earlier: words(EARLIER_APPROVAL)?.filter_map(subject).collect(),
            used: text(USED_APPROVAL)?.and_then(digest),
        },
    })
}

/// The annotations of a state, but for the approval and its subject.
fn texts(state: &State) -> [(&'static str, Option<String>); 13] {
    let flag = |is_set: bool| is_set.then(|| "true".to_owned());
    let list = |words: Vec<String>| (!words.is_empty()).then(|| words.join(" "));
    let edit = state.hand_edit.as_ref();
    [
        (PLACEMENT, state.placement.clone()),
        (AFTER, (!state.after.is_empty()).then(|| state.after.join(","))),
        (INPUTS_DIGEST, state.inputs.map(stamp)),
        (EARLIER_APPROVAL, list(state.approval.earlier.iter().copied().map(subject_text).collect())),
        (PREPARED_DIGEST, state.generated.map(stamp)),
        (PREPARED_FROM, state.validated.map(|digest| digest.to_string())),
        (USED_APPROVAL, state.approval.used.map(stamp)),
        (EDITED, edit.and_then(|edit| list([edit.trial].into_iter().chain(edit.data).map(stamp).collect()))),
        (EDITED_FIELDS, edit.and_then(|edit| list(edit.fields.clone()))),
        (DIVERGED.key, flag(state.is_diverged)),
        (REFUSAL, state.refusal.clone()),
        (FAILURE, state.failure.clone()),
        (REMOVED.key, flag(state.is_removed)),
    ]
}

pub(crate) fn is_holder(resource: &Resource) -> bool {
    resource.get(&APPROVE) == Ok(Approve::Manual) && !is_state(resource) && !resource.is_encrypted()
}

/// Whether the package is approved, and the subject. A new approval is set on the Deployment resource
/// or on every holder. A granted one stands on all of them, so that any can take it back.
fn claim(package: &Package, stated: &State) -> Result<(bool, Option<Subject>)> {
    let holders: Vec<_> = package.resources.iter().filter(|resource| is_holder(resource)).collect();
    let (mut is_on_all, mut is_taken_back) = (!holders.is_empty(), false);
    for holder in &holders {
        if !holder.get(&APPROVED)? {
            is_on_all = false;
            is_taken_back |= holder.annotation(APPROVED_DATA)?.is_none();
        }
    }
    let Approval { is_given, subject: named, .. } = stated.approval;
    if !has_subject(package)? {
        // A person may write a deployment and approve it in one step.
        return Ok(((is_given || is_on_all) && stated.placement.is_none(), None));
    }
    if is_given {
        return Ok((!is_taken_back && named.is_some(), named));
    }
    let first = holders.first().and_then(|holder| claim_on(holder));
    let is_agreed = first.is_some() && holders.iter().all(|holder| claim_on(holder) == first);
    Ok(if is_agreed { (true, first) } else { (false, named) })
}

fn has_subject(package: &Package) -> Result<bool> {
    package
        .deployment_resource()
        .map_or(Ok(false), |resource| Ok(resource.annotation(APPROVED_DATA)?.is_some()))
}

/// The subject that a holder approves, if its two lines are neighbours.
fn claim_on(holder: &Resource) -> Option<Subject> {
    if holder.get(&APPROVED) != Ok(true) {
        return None;
    }
    let entry = |key| holder.annotations().ok()?.find(|entry| entry.key == key);
    let (claim, named) = (entry(APPROVED.key)?, entry(APPROVED_DATA)?);
    if claim.key_node.line().abs_diff(named.key_node.line()) <= 1 {
        subject(named.value.text()?)
    } else {
        None
    }
}

/// Puts the package's state into its resources. What is recorded already keeps its text.
pub fn write(package: &mut Package, report: &mut Report) -> Result<()> {
    let Some(place) = package.resources.iter().position(is_state) else { return Ok(()) };
    let stated = state_in(&package.resources[place])?;
    if package.resources.iter().any(is_holder) {
        write_holders(package, &stated, report)?;
    }
    let (state, resource) = (&package.state, &mut package.resources[place]);
    let subject = state.approval.subject.map(subject_text);
    let (old, new) = (texts(&stated), texts(state));
    let changed =
        new.iter().zip(&old).filter(|(new, old)| new != old).map(|((key, text), _)| (*key, text.as_deref()));
    let claim = [APPROVED.is(state.approval.is_given), (APPROVED_DATA, subject.as_deref())];
    let had_claim = resource.annotation(APPROVED.key)?.or(resource.annotation(APPROVED_DATA)?).is_some();
    resource.annotate(&Vec::from_iter(
        [PREPARED.is(state.is_prepared)].into_iter().chain(claim).chain(changed),
    ))?;
    if had_claim { join_claim(resource) } else { Ok(()) }
}

fn write_holders(package: &mut Package, stated: &State, report: &mut Report) -> Result<()> {
    let was_given = claim(package, stated)?.0;
    let was_unbound = !has_subject(package)? && !stated.approval.is_given;
    let Approval { is_given, subject: named, .. } = package.state.approval;
    let text = named.map(subject_text);
    for holder in package.resources.iter_mut().filter(|resource| is_holder(resource)) {
        if is_given {
            holder.annotate(&[APPROVED.is(true), (APPROVED_DATA, None)])?;
            continue;
        }
        let is_claimed = holder.explicit(&APPROVED)?;
        if is_claimed == Some(true)
            && text.is_some()
            && holder.annotation(APPROVED_DATA)? == text.as_deref()
            && claim_on(holder).is_none()
        {
            report.add(holder.warning(format!(
                "this approval does not count, because it was not on the line next to {APPROVED_DATA}, and \
                 so a merge may have brought it from other data; it is there now, so set it again"
            )));
        }
        // Until the last holder has its claim, those of the others stay.
        let stays = !was_given && (was_unbound || (named.is_some() && claim_on(holder) == named));
        let claim = is_claimed.map_or((APPROVED.key, None), |is_claimed| APPROVED.is(is_claimed && stays));
        holder.annotate(&[claim, (APPROVED_DATA, text.as_deref())])?;
        join_claim(holder)?;
    }
    Ok(())
}

/// Puts the subject on the line after the approval, if the resource has both.
fn join_claim(resource: &mut Resource) -> Result<()> {
    let Some(subject) =
        resource.annotation(APPROVED_DATA)?.filter(|_| resource.annotation(APPROVED.key) != Ok(None))
    else {
        return Ok(());
    };
    let written = resource.annotations()?.filter(|entry| !is_orchestrators(entry.key));
    let mut following = written.skip_while(|entry| entry.key != APPROVED.key).skip(1).peekable();
    if following.peek().is_some_and(|next| next.key == APPROVED_DATA) {
        return Ok(());
    }
    // Annotations can only be appended, so those that stand in the way move behind the subject.
    let mut moved = vec![(APPROVED_DATA, Some(subject))];
    for entry in following.filter(|entry| entry.key != APPROVED_DATA) {
        moved.push((entry.key, Some(entry.value.text().unwrap_or_default())));
    }
    let removals: Vec<_> = moved.iter().map(|(key, _)| (*key, None)).collect();
    *resource = resource.annotated(&removals)?.annotated(&moved)?;
    Ok(())
}

//! `approve --change`: finds the group that a review showed, as the fleet is now.

use anyhow::{Result, bail};
use operate::review::Detail;
use sdk::select::Selector;

use super::outlook::Outlook;
use crate::cli::workspace::Workspace;

/// The IDs of those members of the group that await approval. `patterns` and `select` narrow the groups as
/// they did for the review.
pub fn members(
    change: &str,
    patterns: &[String],
    select: Option<&Selector>,
    outlook: &Outlook,
    workspace: &mut Workspace,
) -> Result<Vec<String>> {
    let forecast = outlook.forecast(workspace)?;
    let chosen = super::chosen(&forecast, outlook, patterns, select)?;
    let (id, members) = forecast.as_one_group(|id| chosen.contains(id));
    if id == change && !members.is_empty() {
        return Ok(members);
    }
    let review = forecast.review(|id| chosen.contains(id), Detail::default())?;
    match review
        .groups
        .into_iter()
        .find(|group| group.change == change && !group.awaiting_approval.is_empty())
    {
        Some(group) => Ok(group.awaiting_approval),
        None => bail!(
            "the change {change} no longer awaits approval as it was shown: it has been approved, or its deployments \
             or their objects are others now; nothing was approved, so run `kweave review` again"
        ),
    }
}

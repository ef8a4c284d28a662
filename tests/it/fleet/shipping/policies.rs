//! A Fleet's `spec.policies`, with a shipped branch.

use super::*;

#[test]
fn nothing_ships_that_a_policy_denies_and_a_change_to_the_policy_counts() {
    let Some(team) = team("") else { return };
    team.write("policy/tags.yaml", admission_policy("pods", "object.spec.containers[0].image != 'web:2'"));
    team.settings("policies: [policy], ship: {}");
    team.commit().ship().bump(1, 2).ship();
    assert_eq!(team.tags(), "1 1");
    team.expect("a/p-app", "AwaitingPreparation", "the policy rule denies it");

    team.edit("policy/tags.yaml", "web:2", "web:3").commit().ship();
    assert_eq!(team.tags(), "2 2");
    team.edit("policy/tags.yaml", "web:3", "web:2").commit().ship();
    team.expect("a/p-app", "AwaitingPreparation", "the policy rule denies it");
}

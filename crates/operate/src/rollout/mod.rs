//! Rollouts: a Template that gives some sites another template, wave by wave.

mod progress;
mod steps;
mod trial;

pub use progress::{Rollout, rollouts};
pub use steps::{RolloutStep, TemplatePlace, roll_out};
pub use trial::Trial;

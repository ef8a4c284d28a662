//! Fleets, as their users see them: directories in, directories out.

mod approval;
mod builder;
mod clusters;
mod conflicts;
mod example;
mod expressions;
mod helm;
mod infra;
mod life;
mod merges;
mod messages;
mod model;
mod nesting;
mod operating;
mod orchestrators;
mod overrides;
mod plugins;
mod preparers;
mod properties;
mod provisioning;
mod reviewing;
mod schedule;
mod selection;
mod stored;
mod terms;
mod unread;

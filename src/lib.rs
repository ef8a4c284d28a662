mod limits;
mod parallel;
pub mod yaml;

//! `kweave-validate`: its messages and options, and its verdicts against a real API server's.

mod function;
mod mutations;
mod oracle;

//! The tools that a coding agent uses in place of a shell.

mod changing;
mod finding;
mod git;
mod going_back;
mod notebooks;
mod outlines;
mod syntax;

//! What only Windows has: its paths, its locks, and commands in PowerShell.

mod commands;
mod paths;

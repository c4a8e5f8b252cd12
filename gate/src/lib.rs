//! The one place where [turnbox](https://docs.rs/turnbox) decides what a turn may do, counts its
//! calls and audits them. Embedders use these types through `turnbox` or `turnbox-core`.
//!
//! A call passes in two steps. [`Gate::admit`] counts it and judges what kind of call it is. Then
//! each path, URL or command that it resolves is checked, which gives the only type that the
//! capability takes: a [`CheckedPath`], an [`Authorised`] change, or a [`Checked`] target.
//!
//! ```
//! use turnbox_gate::{Attempt, Checked, Error, Gate, Permit, Target, need};
//!
//! struct Command(&'static str);
//! impl Target for Command {}
//!
//! fn list_files(_: &Permit<need::ReadFiles>) {}
//! fn start(_: Checked<need::RunCommand, Command>) {}
//!
//! async fn calls(gate: &mut Gate) -> Result<(), Error> {
//!     list_files(&gate.permit(need::ReadFiles, Attempt::new("ls", "."))?);
//!     let admitted = gate.admit(need::RunCommand::Agent, Attempt::new("sh", "make"))?;
//!     start(admitted.check(Command("make"), "{}")?.wait().await?);
//!     Ok(())
//! }
//! ```
//!
//! Each of these differs from that in one way, and does not compile. A permit is for what was admitted:
//!
//! ```compile_fail,E0308
//! # use turnbox_gate::{Attempt, Error, Gate, Permit, need};
//! # fn list_files(_: &Permit<need::ReadFiles>) {}
//! # fn calls(gate: &mut Gate) -> Result<(), Error> {
//! list_files(&gate.permit(need::Inquire, Attempt::new("ls", "."))?);
//! # Ok(()) }
//! ```
//!
//! A command has no permit until it has been checked:
//!
//! ```compile_fail,E0277
//! # use turnbox_gate::{Attempt, Gate, need};
//! # fn calls(gate: &mut Gate) {
//! gate.permit(need::RunCommand::Agent, Attempt::new("sh", "make"));
//! # }
//! ```
//!
//! The person's answer cannot be skipped:
//!
//! ```compile_fail,E0308
//! # use turnbox_gate::{Attempt, Checked, Error, Gate, Target, need};
//! # struct Command(&'static str);
//! # impl Target for Command {}
//! # fn start(_: Checked<need::RunCommand, Command>) {}
//! # fn calls(gate: &mut Gate) -> Result<(), Error> {
//! # let admitted = gate.admit(need::RunCommand::Agent, Attempt::new("sh", "make"))?;
//! start(admitted.check(Command("make"), "{}")?);
//! # Ok(()) }
//! ```
//!
//! A checked command cannot be changed:
//!
//! ```compile_fail,E0594
//! # use turnbox_gate::{Checked, need};
//! # struct Command(&'static str);
//! fn swap(mut checked: Checked<need::RunCommand, Command>) {
//!     checked.0 = "another";
//! }
//! ```
//!
//! A plan is not a change that may be committed:
//!
//! ```compile_fail,E0423
//! let authorised = turnbox_gate::Authorised(["a path"]);
//! ```
//!
//! A permit to write does not read:
//!
//! ```compile_fail,E0599
//! # use turnbox_gate::{Permit, need};
//! fn read(permit: &Permit<need::WriteFiles>) {
//!     permit.screen();
//! }
//! ```
//!
//! And a guest's gate, which has a budget, does not lead to the turn's, which has none:
//!
//! ```compile_fail,E0599
//! # use turnbox_gate::Authority;
//! fn escape(authority: &Authority) {
//!     authority.direct(None);
//! }
//! ```

#![warn(clippy::wildcard_enum_match_arm)]

mod approval;
mod approval_text;
mod audit;
mod authority;
mod ceiling;
mod deadline;
mod done;
mod error;
mod gate;
mod grant;
mod grant_json;
mod hint;
mod judgement;
mod limits;
mod names;
pub mod need;
mod observer;
mod paths;
mod permit;
pub mod protected;
mod requested;
mod review;
mod rules;
mod ruling;
mod sandbox;
mod table;
mod tenant;
mod text;

pub use self::approval::{
    AnyApprover, ApprovalRequest, Approvals, Approver, Clarification, Decision, Remembered,
    ScriptLine,
};
pub use self::audit::AUDIT;
pub use self::authority::{Authority, TurnGate};
pub use self::ceiling::Ceiling;
pub use self::deadline::Deadline;
pub use self::done::DoneWhen;
pub use self::error::{Error, ErrorCode, Result};
pub use self::gate::{Admitted, Attempt, Gate, Spent};
pub use self::grant::{Access, Grant, Imports, Language, Switch};
pub use self::hint::{is_command_line, note_command_line};
pub use self::limits::Limits;
pub use self::names::{
    DEFAULT_AGENT, MAX_NAME_BYTES, check_agent_name, check_plain_agent_name, is_plain,
    is_plain_name, shown_name,
};
pub use self::observer::{Decided, Denial, Observer};
pub use self::paths::{CheckedPath, Protection, Screen};
pub use self::permit::{Checked, Permit, Target};
pub use self::requested::{Capability, Requested};
pub use self::review::{Authorised, PlannedChange, Review};
pub use self::rules::{
    ANY_NAME, ActionCall, Aim, CommandLine, HttpRequest, NamedFile, PathUse, Rule, Rules,
    SimpleCommand, Stance, UNKNOWN,
};
pub use self::ruling::{Question, Ruling};
pub use self::sandbox::{DockerSandbox, NativeSandbox, Sandbox, SshSandbox};
pub use self::table::{Effect, Operation, Route, could_allow, needs_a_rule};
pub use self::tenant::Tenant;
pub use self::text::{clipped, size};

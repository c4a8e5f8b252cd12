//! What a record needs to know of a call and its reply.

use turnbox_gate::{Error, clipped};

use super::{Answer, Call, Progress, Reply};

#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub is_write: bool,
    pub is_import: bool,
    /// Whether it only reads files, and leaves nothing open.
    pub can_be_repeated: bool,
    /// Whether it has begun an Action, unless it fails.
    pub starts_work: bool,
}

impl Call {
    pub(crate) fn kind(&self) -> Kind {
        use Call as C;
        let nothing =
            Kind { is_write: false, is_import: false, can_be_repeated: false, starts_work: false };
        match self {
            C::Read { .. }
            | C::ReadJson { .. }
            | C::ReadBytes { .. }
            | C::ReadPart { .. }
            | C::ReadFile { .. }
            | C::ReadMany { .. }
            | C::Open { .. }
            | C::Search { .. } => Kind { can_be_repeated: true, ..nothing },
            C::Write { .. }
            | C::Append { .. }
            | C::WriteJson { .. }
            | C::EditJson { .. }
            | C::WriteMany { .. }
            | C::Edit { .. }
            | C::EditMany { .. }
            | C::ApplyPatch { .. }
            | C::Mkdir { .. }
            | C::Move { .. }
            | C::MoveMany { .. }
            | C::Copy { .. }
            | C::Save { .. }
            | C::SaveMore { .. }
            | C::SetMode { .. }
            | C::Remove { .. } => Kind { is_write: true, ..nothing },
            C::FindModule { .. } | C::ListModules { .. } | C::ReadModule { .. } => {
                Kind { is_import: true, ..nothing }
            }
            C::Run { .. }
            | C::RunBatch { .. }
            | C::Method { .. }
            | C::Tool { .. }
            | C::RunCode { .. } => Kind { starts_work: true, ..nothing },
            C::Stream { .. }
            | C::NextChunk { .. }
            | C::List { .. }
            | C::Info { .. }
            | C::InfoMany { .. }
            | C::Exists { .. }
            | C::Glob { .. }
            | C::Watch { .. }
            | C::Poll { .. }
            | C::ListActions { .. }
            | C::Schema { .. }
            | C::Describe { .. }
            | C::GetRun { .. }
            | C::ListRuns { .. }
            | C::Principal { .. }
            | C::Misused { .. }
            | C::Unsupported { .. }
            | C::Wait { .. }
            | C::Finish { .. }
            | C::Cancel { .. }
            | C::Branches { .. }
            | C::Line { .. }
            | C::Now { .. }
            | C::Elapsed { .. }
            | C::Random { .. }
            | C::Locale { .. }
            | C::ZoneOffset { .. }
            | C::ZoneNames { .. }
            | C::OpenLarge { .. }
            | C::Entries { .. }
            | C::ForeseeWrite { .. }
            | C::LookUp { .. }
            | C::LinkTarget { .. }
            | C::IsEmpty { .. }
            | C::ReadAt { .. }
            | C::CloseLarge { .. }
            | C::Locations { .. }
            | C::ScriptPath { .. }
            | C::End { .. } => nothing,
        }
    }

    /// Whether it costs no call, so that the time which it takes is the run's own.
    pub(crate) fn is_own_time(&self) -> bool {
        use Call as C;
        match self {
            C::Wait { pending, .. } => pending.0.is_empty(),
            C::Poll { .. }
            | C::NextChunk { .. }
            | C::FindModule { .. }
            | C::ListModules { .. }
            | C::LookUp { .. }
            | C::LinkTarget { .. }
            | C::IsEmpty { .. }
            | C::ReadAt { .. } => true,
            _ => false,
        }
    }

    pub(crate) fn is_write(&self) -> bool {
        self.kind().is_write
    }

    /// Those of its arguments in which a file's name could stand.
    pub(crate) fn names(&self) -> Vec<&String> {
        match self {
            Self::WriteMany { updates } => updates.0.iter().map(|it| &it.path).collect(),
            Self::EditMany { edits } => edits.0.iter().map(|it| &it.path).collect(),
            Self::MoveMany { moves } => {
                moves.0.iter().flat_map(|(from, to, _)| [from, to]).collect()
            }
            Self::RunBatch { requests } => requests.0.iter().map(|(_, input)| input).collect(),
            Self::ReadMany { paths, .. } | Self::InfoMany { paths } => paths.0.iter().collect(),
            _ => self.texts().collect(),
        }
    }

    /// Its name, with its path or its Action. Text that it carries or looks for is left out.
    pub(crate) fn label(&self) -> String {
        let has_target = !matches!(self, Self::ApplyPatch { .. } | Self::Search { .. });
        match self.texts().next().filter(|_| has_target) {
            Some(target) => format!("{} {}", self.name(), clipped(target, 200)),
            None => self.name().to_owned(),
        }
    }
}

impl Answer {
    fn progress(&self) -> &[Progress] {
        match self {
            Self::Run(one) | Self::Method(one) => std::slice::from_ref(one),
            Self::RunBatch(all) => all,
            _ => &[],
        }
    }

    /// The ids of the Actions that it has left under way.
    pub(crate) fn pending(&self) -> Vec<u32> {
        self.progress()
            .iter()
            .filter_map(|it| if let Progress::Pending(id) = it { Some(*id) } else { None })
            .collect()
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self { answer: Ok(answer), staged: None, is_fatal: false, printed: Vec::new() }
    }
}

impl Reply {
    /// One that ends the run.
    pub(crate) fn fatal(error: Error) -> Self {
        Self { answer: Err(error), staged: None, is_fatal: true, printed: Vec::new() }
    }

    /// How the call failed; or of a batch, its item at this place from 1.
    pub(crate) fn error_of(&self, place: u32) -> Option<&Error> {
        match &self.answer {
            Err(error) => Some(error),
            Ok(Answer::Finish(receipt)) => receipt.error.as_ref(),
            Ok(answer) => match answer.progress().get((place as usize).checked_sub(1)?)? {
                Progress::Ended(receipt) => receipt.error.as_ref(),
                Progress::Pending(_) => None,
            },
        }
    }
}

//! The tools with which an agent conducts its turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::actions::{Action, Impact, ScopedCall, Tier};
use crate::error::{ErrorCode, Result, fail};
use crate::gate::Operation;

const MAX_QUESTION_CHARACTERS: usize = 4000;

pub(super) fn all() -> [Action; 2] {
    [
        Action::scoped(
            ("finish", Operation::Report),
            "Ends the turn, and stops its shell jobs. Call it once every result that was asked for exists.",
            finish,
        )
        .tier(Tier::Core)
        .only(Impact::Adds),
        Action::scoped(
            ("clarify", Operation::Clarify),
            "Asks the person a question, and waits for the answer.",
            clarify,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Finish {
    /// Your reply.
    summary: String,
}

#[derive(Serialize, JsonSchema)]
struct Finished {
    summary: String,
}

async fn finish(
    ScopedCall { scope, .. }: ScopedCall,
    Finish { summary }: Finish,
) -> Result<Finished> {
    scope.authority.end();
    Ok(Finished { summary })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    /// Up to 4,000 characters.
    question: String,
}

#[derive(Serialize, JsonSchema)]
struct Answer {
    answer: String,
}

async fn clarify(
    ScopedCall { permit, .. }: ScopedCall,
    Question { question }: Question,
) -> Result<Answer> {
    if question.trim().is_empty() || question.chars().count() > MAX_QUESTION_CHARACTERS {
        fail!(BadRequest, "`question` must have 1 to {MAX_QUESTION_CHARACTERS} characters.");
    }
    let answer = permit.clarify(question).await.map_err(|why| {
        ErrorCode::Unavailable.because(format!(
            "{why}. Go on with an assumption that you state, or finish with the question."
        ))
    })?;
    Ok(Answer { answer })
}

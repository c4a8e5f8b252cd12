//! An approver with its answers ready.

use std::sync::{Arc, Mutex};

use turnbox::{ApprovalRequest, Approver, Decision};

/// Gives its answers in order, and then none at all.
#[derive(Clone, Default)]
pub struct Person(Arc<Mutex<(Vec<Decision>, Vec<ApprovalRequest>)>>);

impl Approver for Person {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        let answer = {
            let (answers, asked) = &mut *self.0.lock().unwrap();
            asked.push(request);
            answers.get(asked.len() - 1).cloned()
        };
        match answer {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}

impl Person {
    /// Forgets what has been asked so far.
    pub fn will_say(&self, answers: &[Decision]) {
        *self.0.lock().unwrap() = (answers.into(), Vec::new());
    }

    pub fn asked(&self) -> Vec<ApprovalRequest> {
        self.0.lock().unwrap().1.clone()
    }
}

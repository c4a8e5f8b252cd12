//! How well an Action, or a module of the SDK, matches some words.

use std::sync::Arc;

use turnbox_gate::clipped;

use super::Action;
use super::sdk::SdkModule;

const FILLERS: [&str; 14] =
    ["a", "an", "and", "for", "i", "in", "is", "it", "my", "of", "on", "that", "the", "to"];

/// What can be searched for.
pub(crate) trait Searchable {
    /// Its name, its other names, and what it does.
    fn texts(&self) -> (&str, &[&str], &str);
}

impl Searchable for Arc<Action> {
    fn texts(&self) -> (&str, &[&str], &str) {
        (&self.id, self.aliases, &self.description)
    }
}

impl Searchable for &SdkModule {
    fn texts(&self) -> (&str, &[&str], &str) {
        (self.name, &[], &self.summary)
    }
}

/// Those that score at least `share` of the best, best first; with no words, all of them.
pub(crate) fn rank<T: Searchable>(actions: Vec<T>, query: &str, share: f64) -> Vec<T> {
    let query = clipped(query.trim(), 1000);
    let mut wanted = words(&query);
    if wanted.is_empty() {
        return actions;
    }
    wanted.retain(|word| !FILLERS.contains(&word.as_str()));

    let fields: Vec<_> = actions.iter().map(fields).collect();
    let mut scores = vec![0.0; actions.len()];
    for word in &wanted {
        let weights: Vec<f64> = fields.iter().map(|fields| weight(fields, word)).collect();
        // A word that few tools have says more about which is meant.
        let holders = weights.iter().filter(|weight| **weight > 0.0).count().max(1);
        let rarity = (actions.len() as f64 / holders as f64).ln_1p();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }

    let least = share * scores.iter().copied().fold(0.0, f64::max);
    let mut scored: Vec<_> = scores.into_iter().zip(actions).collect();
    scored.retain(|(score, _)| *score > 0.0 && *score >= least);
    let is_named = |action: &T| action.texts().0 == query || action.texts().1.contains(&&*query);
    scored.sort_by(|a, b| is_named(&b.1).cmp(&is_named(&a.1)).then(b.0.total_cmp(&a.0)));
    scored.into_iter().map(|(_, action)| action).collect()
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// A word counts for more in a name than in the description.
fn fields(action: &impl Searchable) -> [(f64, Vec<String>); 3] {
    let (name, aliases, description) = action.texts();
    [(3.0, name), (1.5, &aliases.join(" ")), (1.0, &clipped(description, 300))]
        .map(|(weight, text)| (weight, words(text)))
}

fn weight(fields: &[(f64, Vec<String>); 3], word: &str) -> f64 {
    // "file" finds "files" and "files" finds "file", but "go" finds only itself.
    let is_akin = |own: &String| {
        own == word
            || (own.len().min(word.len()) >= 3 && (own.starts_with(word) || word.starts_with(own)))
    };
    let [id, aliases, description] =
        fields.each_ref().map(|(weight, own)| if own.iter().any(is_akin) { *weight } else { 0.0 });
    id.max(aliases) + description
}

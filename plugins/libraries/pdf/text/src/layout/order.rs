//! Reading order. A region is cut across into sections, and a section down its gutters into columns,
//! again and again. A table is not cut, so that its rows stay together.

use std::ops::Range;

use super::runs::Run;
use crate::rules::{Rules, Side};

const MAX_DEPTH: usize = 12;
/// The narrowest gutter, in ems.
const GUTTER: f32 = 0.5;
/// The narrowest column of prose, in ems.
const PROSE: f32 = 9.0;
/// How far a running head or foot stands from the body, in ems.
const MARGIN: f32 = 1.2;
const MAX_STRIPS: usize = 200;
/// By how many lines one column may start above the next.
const MAX_HEAD_START: usize = 80;

type Runs<'r, 'a> = Vec<&'r Run<'a>>;

pub fn arrange<'r, 'a>(
    runs: Runs<'r, 'a>,
    rules: &'r Rules,
    text: &'r str,
    is_right_to_left: bool,
) -> Runs<'r, 'a> {
    let mut arranger = Arranger { rules, text, is_right_to_left, ordered: Vec::new() };
    let mut bands = bands(runs);
    let is_apart = |upper: &Runs<'_, '_>, lower: &Runs<'_, '_>| {
        leading(upper, lower) > MARGIN * lower[0].place.size
    };
    let foot = matches!(&bands[..], [.., body, foot] if is_one_line(foot) && is_apart(body, foot))
        .then(|| bands.pop());
    let head = matches!(&bands[..], [head, body, ..] if is_one_line(head) && is_apart(head, body))
        .then(|| bands.remove(0));
    for region in [head, Some(bands.concat()), foot.flatten()].into_iter().flatten() {
        arranger.region(region, 0);
    }
    arranger.ordered
}

struct Arranger<'r, 'a> {
    rules: &'r Rules,
    text: &'r str,
    is_right_to_left: bool,
    ordered: Runs<'r, 'a>,
}

impl<'r, 'a> Arranger<'r, 'a> {
    fn region(&mut self, runs: Runs<'r, 'a>, depth: usize) {
        for mut section in sections(bands(runs)) {
            let cuts = if depth < MAX_DEPTH {
                column_edges(&section, self.rules, self.text)
            } else {
                Vec::new()
            };
            if cuts.is_empty() {
                sort_rows(&mut section, self.text);
                self.ordered.append(&mut section);
                continue;
            }
            let mut columns = vec![Vec::new(); cuts.len() + 1];
            for run in section {
                columns[cuts.partition_point(|&cut| cut <= run.place.left)].push(run);
            }
            if self.is_right_to_left {
                columns.reverse();
            }
            columns.into_iter().for_each(|column| self.region(column, depth + 1));
        }
    }
}

fn is_one_line(runs: &[&Run<'_>]) -> bool {
    runs.iter().all(|run| run.place.is_level_with(&runs[0].place))
}

/// Cuts across wherever no text is in the way.
fn bands<'r, 'a>(mut runs: Runs<'r, 'a>) -> Vec<Runs<'r, 'a>> {
    runs.sort_by(|a, b| a.place.top().total_cmp(&b.place.top()));
    let (mut bands, mut bottom) = (Vec::<Runs<'_, '_>>::new(), f32::MIN);
    for run in runs {
        match bands.last_mut().filter(|_| run.place.top() < bottom) {
            Some(band) => band.push(run),
            None => bands.push(vec![run]),
        }
        bottom = bottom.max(run.place.bottom());
    }
    bands
}

/// The stretches of the page's width that `runs` and `taken` fill, with a gutter between each two.
fn strips(taken: &[Range<f32>], runs: &[&Run<'_>]) -> Vec<Range<f32>> {
    let padded = runs.iter().map(|run| run.place.left..run.place.right + GUTTER * run.place.size);
    let mut strips: Vec<_> = taken.iter().cloned().chain(padded).collect();
    strips.sort_by(|a, b| a.start.total_cmp(&b.start));
    strips.dedup_by(|next, last| {
        (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some()
    });
    if strips.len() > MAX_STRIPS {
        strips = vec![strips[0].start..strips[strips.len() - 1].end];
    }
    strips
}

/// The room between a band and the one below it.
fn leading(upper: &[&Run<'_>], lower: &[&Run<'_>]) -> f32 {
    lower[0].place.top() - upper.iter().map(|run| run.place.bottom()).fold(f32::MIN, f32::max)
}

/// Joins the bands through which a gutter runs.
fn sections<'r, 'a>(bands: Vec<Runs<'r, 'a>>) -> Vec<Runs<'r, 'a>> {
    let (mut starts, mut taken) = (Vec::new(), Vec::new());
    for (index, band) in bands.iter().enumerate() {
        let joined = strips(&taken, band);
        if taken.len() > 1 && joined.len() > 1 {
            taken = joined;
            continue;
        }
        // One column may start above the next. Of the bands that leave the gutter clear, the
        // section starts at the one with most room above it.
        let (mut reached, mut best) = (Vec::new(), (f32::MIN, index, strips(&[], band)));
        for start in (index.saturating_sub(MAX_HEAD_START)..=index).rev() {
            reached = strips(&reached, &bands[start]);
            let room = start
                .checked_sub(1)
                .map_or(f32::MAX, |above| leading(&bands[above], &bands[start]));
            match reached.len() {
                1 if start == index => {}
                1 => break,
                _ if room > best.0 - 0.5 => best = (room, start, reached.clone()),
                _ => {}
            }
        }
        starts.truncate(starts.partition_point(|&start| start < best.1));
        starts.push(best.1);
        taken = best.2;
    }
    let ends = starts.iter().skip(1).copied().chain([bands.len()]);
    starts.iter().zip(ends).map(|(&start, end)| bands[start..end].concat()).collect()
}

/// Where each column but the first begins. The gutters of a table do not count.
fn column_edges(section: &[&Run<'_>], rules: &Rules, text: &str) -> Vec<f32> {
    if is_one_line(section) {
        return Vec::new();
    }
    let strips = strips(&[], section);
    let strip_of = |run: &Run<'_>| {
        strips.partition_point(|strip| strip.start <= run.place.left).saturating_sub(1)
    };
    let mut contents = vec![Vec::new(); strips.len()];
    section.iter().for_each(|&run| contents[strip_of(run)].push(run));
    let mut painted = section.to_vec();
    painted.sort_by_key(|run| run.rank);
    let path: Vec<_> = painted.into_iter().map(strip_of).collect();

    let is_edge = |&right: &usize| {
        // A table is painted back and forth across its gutters, and columns one after the other.
        let crossings =
            path.windows(2).filter(|step| (step[0] < right) != (step[1] < right)).count();
        let on_left = path.iter().filter(|&&strip| strip < right).count();
        let is_painted_apart = crossings <= 1 + on_left.min(path.len() - on_left) / 8;
        // But a ruled table may have few cells filled, or be filled a column at a time.
        let is_in_a_cell = |run: &Run<'_>| {
            let holds_both = |sides: &Vec<Side>| {
                sides.len() > 3
                    && sides[0].at < strips[right - 1].end
                    && sides[sides.len() - 1].at > run.place.left
            };
            rules.rows_at(&run.place).iter().any(holds_both)
        };
        // Nor are amounts a column, where each has its label beside it.
        let is_labelled = |run: &&Run<'_>| {
            run.is_a_figure(text)
                && contents[right - 1].iter().any(|it| it.place.is_level_with(&run.place))
        };
        let is_of_a_table = || {
            contents[right].iter().take(3).all(|run| is_in_a_cell(run))
                || contents[right]
                    .iter()
                    .skip(usize::from(contents[right].len() > 2))
                    .take(50)
                    .all(is_labelled)
        };
        (is_painted_apart && !is_of_a_table())
            || [right - 1, right].iter().all(|&side| is_prose(&contents[side], &strips[side]))
    };
    (1..strips.len()).filter(is_edge).map(|right| strips[right].start).collect()
}

/// Whether most of a strip's lines are long, and nearly fill it.
fn is_prose(runs: &[&Run<'_>], strip: &Range<f32>) -> bool {
    let is_full = |run: &&&Run<'_>| {
        run.place.width() > (PROSE * run.place.size).max(0.7 * (strip.end - strip.start))
    };
    runs.len() >= 3 && runs.iter().filter(is_full).count() * 3 >= runs.len() * 2
}

/// A table keeps the order of its painting, in which a cell of several lines is whole, unless that
/// order wanders up the page. Anything else goes from top to bottom.
fn sort_rows(section: &mut Runs<'_, '_>, text: &str) {
    section.sort_by_key(|run| run.rank);
    let wanders = |step: &[&Run<'_>]| {
        let (from, to) = (step[0].place, step[1].place);
        to.baseline < from.baseline && !to.is_level_with(&from) && to.gap(&from) < 0.0
    };
    let starts_amounts = |steps: &[&Run<'_>]| {
        let [from, top, next] = [0, 1, 2].map(|index| steps[index].place);
        let goes_up = top.baseline < from.baseline && !top.is_level_with(&from);
        goes_up && next.gap(&top) < 0.0 && steps[1..].iter().all(|run| run.is_a_figure(text))
    };
    if section.windows(3).any(starts_amounts)
        || section.windows(2).any(wanders)
        || strips(&[], section).len() == 1
    {
        section.sort_by(|a, b| a.place.baseline.total_cmp(&b.place.baseline));
    }
}

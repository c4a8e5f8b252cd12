//! The lines of ruled tables, which show where a cell is empty.

use std::ops::Range;

use crate::marks::{Direction, Place};
use crate::matrix::Matrix;

/// A page with more is a drawing.
const MAX_LINES: usize = 10_000;
/// How far lines may miss each other and still meet, and how thick one may be, in points.
const SLACK: f32 = 2.5;
/// Rules that are closer are a double rule, in ems.
const NARROWEST_CELL: f32 = 0.8;
/// With no line across them, rules that are further apart may be between columns of prose, in ems.
const WIDEST_OPEN_CELL: f32 = 14.0;

pub type Line = [[f32; 2]; 2];

/// The straight parts of the path that is being built, on the page.
#[derive(Default)]
pub struct Path {
    /// Each with whether it is the side of a thin rectangle, which shows as a line when filled.
    lines: Vec<(Line, bool)>,
    /// The index of the subpath's first line.
    first: usize,
    start: [f32; 2],
    pen: [f32; 2],
}

impl Path {
    pub fn move_to(&mut self, point: [f32; 2]) {
        self.end_subpath();
        (self.start, self.pen) = (point, point);
    }

    /// Some writers draw a thin rectangle corner by corner.
    fn end_subpath(&mut self) {
        let (start, subpath) = (self.start, &mut self.lines[self.first..]);
        let is_near = |axis: usize| {
            subpath.iter().all(|([_, end], _)| (end[axis] - start[axis]).abs() < SLACK)
        };
        if subpath.len() >= 3 && (is_near(0) || is_near(1)) {
            subpath.iter_mut().for_each(|(_, is_thin)| *is_thin = true);
        }
        self.first = self.lines.len();
    }

    pub fn line_to(&mut self, point: [f32; 2]) {
        self.add([self.pen, point], false);
        self.pen = point;
    }

    pub fn curve_to(&mut self, point: [f32; 2]) {
        self.pen = point;
    }

    pub fn close(&mut self) {
        self.line_to(self.start);
    }

    pub fn rectangle(&mut self, [x, y, width, height]: [f32; 4], to_page: Matrix) {
        let corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
            .map(|at| to_page.point(at));
        let is_thin =
            [0, 1].iter().any(|&axis| (corners[0][axis] - corners[2][axis]).abs() < SLACK);
        (0..if is_thin { 2 } else { 4 })
            .for_each(|side| self.add([corners[side], corners[(side + 1) % 4]], is_thin));
    }

    fn add(&mut self, line: Line, is_thin: bool) {
        self.lines.extend((self.lines.len() < MAX_LINES).then_some((line, is_thin)));
    }

    /// Ends the path with one of PDF's painting operators.
    pub fn paint(&mut self, operator: &[u8], drawn: &mut Vec<Line>) {
        let shows = |is_thin: bool| match operator {
            b"n" => false,
            b"f" | b"f*" | b"F" => is_thin,
            _ => true,
        };
        self.end_subpath();
        self.first = 0;
        let shown = self.lines.drain(..).filter(|(_, is_thin)| shows(*is_thin));
        drawn.extend(shown.map(|(line, _)| line).take(MAX_LINES - drawn.len()));
    }
}

/// A line along one axis.
struct Rule {
    at: f32,
    extent: Range<f32>,
}

impl Rule {
    fn reaches(&self, point: f32) -> bool {
        (self.extent.start - SLACK..self.extent.end + SLACK).contains(&point)
    }
}

/// Where a cell begins, or the last one ends.
pub struct Side {
    pub at: f32,
    /// Counted in the whole table, so that a cell which spans two columns passes two.
    pub column: usize,
}

/// The rules in the frame of some text, each list in order.
pub struct Rules {
    down: Vec<Rule>,
    across: Vec<Rule>,
}

/// Joins the pieces of each line.
fn joined(mut rules: Vec<Rule>) -> Vec<Rule> {
    rules.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.extent.start.total_cmp(&b.extent.start)));
    rules.dedup_by(|next, last| {
        let goes_on = next.at == last.at && next.extent.start < last.extent.end + SLACK;
        goes_on.then(|| last.extent.end = last.extent.end.max(next.extent.end)).is_some()
    });
    rules
}

impl Rules {
    pub fn new(lines: &[Line], degrees: i16) -> Self {
        let (sine, cosine) = f32::from(degrees).to_radians().sin_cos();
        let (direction, mut down, mut across) =
            (Direction::of([cosine, sine]), Vec::new(), Vec::new());
        let rule = |at: f32, a: f32, b: f32| Rule { at: at.round(), extent: a.min(b)..a.max(b) };
        for line in lines {
            let [a, b] = line.map(|end| direction.place(end, 0.0, 0.0));
            match [(a.left - b.left).abs(), (a.baseline - b.baseline).abs()] {
                [..1.0, (SLACK..)] => down.push(rule(a.left, a.baseline, b.baseline)),
                [(SLACK..), ..1.0] => across.push(rule(a.baseline, a.left, b.left)),
                _ => {}
            }
        }
        Self { down: joined(down), across: joined(across) }
    }

    /// The sides of the ruled cells that are level with `place`, for each table there, from the left.
    pub fn rows_at(&self, place: &Place) -> Vec<Vec<Side>> {
        let mut sides: Vec<_> = self
            .down
            .iter()
            .filter(|rule| rule.extent.contains(&(place.baseline - 0.3 * place.size)))
            .collect();
        sides.dedup_by(|next, last| next.at - last.at < NARROWEST_CELL * place.size);
        // A cell has a line at its top that meets both its sides. A page's frame meets no table.
        let above = &self.across[..self.across.partition_point(|rule| rule.at < place.baseline)];
        let are_joined = |left: &&Rule, right: &&Rule| {
            let mut near =
                above.iter().rev().take_while(|top| left.reaches(top.at) && right.reaches(top.at));
            near.any(|top| top.reaches(left.at) && top.reaches(right.at))
        };
        let are_alike = |left: &&Rule, right: &&Rule| {
            let (own, other) = (&left.extent, &right.extent);
            (own.start - other.start).abs().max((own.end - other.end).abs()) < SLACK
                && right.at - left.at < WIDEST_OPEN_CELL * place.size
        };
        let rows = sides.chunk_by(|left, right| are_joined(left, right) || are_alike(left, right));
        let is_table =
            |row: &&[&Rule]| row.len() > 2 || (row.len() == 2 && are_joined(&row[0], &row[1]));
        rows.filter(is_table).map(|row| self.sides_of(row, NARROWEST_CELL * place.size)).collect()
    }

    fn sides_of(&self, row: &[&Rule], narrowest: f32) -> Vec<Side> {
        let (first, last) = (row[0], row[row.len() - 1]);
        let mut own: Vec<_> = row.iter().map(|side| side.at).collect();
        // A table with no outer borders is as wide as its lines across.
        let across = &self.across
            [self.across.partition_point(|rule| rule.at < first.extent.start - SLACK)..];
        let across = across.iter().take_while(|rule| first.reaches(rule.at));
        if let Some(line) =
            across.filter(|rule| rule.reaches(first.at) && rule.reaches(last.at)).nth(2)
        {
            own.splice(..0, Some(line.extent.start).filter(|start| first.at - start > narrowest));
            own.extend(Some(line.extent.end).filter(|end| end - last.at > narrowest));
        }
        let is_inside = |rule: &&Rule| {
            (first.at..last.at).contains(&rule.at)
                && first.reaches(rule.extent.start)
                && first.reaches(rule.extent.end)
                && rule.extent.end - rule.extent.start > 2.0 * narrowest
        };
        let mut all: Vec<_> = self.down.iter().filter(is_inside).map(|rule| rule.at).collect();
        all.extend(&own);
        all.sort_by(f32::total_cmp);
        all.dedup_by(|next, last| *next - *last < narrowest);
        own.into_iter()
            .map(|at| Side { at, column: all.partition_point(|other| *other <= at) })
            .collect()
    }
}

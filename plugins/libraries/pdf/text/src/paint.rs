//! Follows the operators of a page and of its forms, as far as they place text.

use std::rc::Rc;

use crate::font::{Font, Fonts};
use crate::layers::Layers;
use crate::lexer::{Lexer, Token};
use crate::marks::{Direction, Marks};
use crate::matrix::Matrix;
use crate::node::Node;
use crate::rules::Path;

const MAX_DEPTH: usize = 24;
const MAX_OPERANDS: usize = 100_000;
const MAX_SAVED: usize = 1000;
/// How much content one page may run through. Forms that each call another twice would never end.
const MAX_WORK: usize = 128 << 20;
const WORK_OF_A_FORM: usize = 256;

#[derive(Clone)]
struct State<'a> {
    transform: Matrix,
    font: Option<Rc<Font<'a>>>,
    size: f32,
    character_spacing: f32,
    word_spacing: f32,
    stretch: f32,
    leading: f32,
    rise: f32,
}

pub struct Painter<'a, 'b> {
    pub marks: Marks,
    fonts: &'b mut Fonts<'a>,
    layers: &'b Layers,
    /// What lies outside this is never seen.
    bounds: [f32; 4],
    work: usize,
    /// The forms that are being painted.
    forms: Vec<usize>,
    state: State<'a>,
    pen: Matrix,
    line_start: Matrix,
    path: Path,
}

fn numbers<const N: usize>(operands: &[Token<'_>]) -> Option<[f32; N]> {
    let mut found = [0.0; N];
    for (number, operand) in found.iter_mut().zip(operands.last_chunk::<N>()?) {
        let Token::Number(value) = operand else { return None };
        *number = *value;
    }
    Some(found)
}

/// What a marked span says that its glyphs stand for.
fn actual_text(operands: &[Token<'_>], resources: Node<'_>) -> Option<String> {
    if let [_, Token::Name(name)] = operands {
        return resources.get("Properties").get(name).get("ActualText").text();
    }
    operands.windows(2).find_map(|pair| match pair {
        [Token::Name(key), Token::String(text)] if **key == *b"ActualText" => {
            lopdf::decode_text_string(&lopdf::Object::string_literal(&**text)).ok()
        }
        _ => None,
    })
}

impl<'a> State<'a> {
    const INITIAL: Self = Self {
        transform: Matrix::IDENTITY,
        font: None,
        size: 1.0,
        character_spacing: 0.0,
        word_spacing: 0.0,
        stretch: 1.0,
        leading: 0.0,
        rise: 0.0,
    };
}

impl<'a, 'b> Painter<'a, 'b> {
    pub fn new(fonts: &'b mut Fonts<'a>, layers: &'b Layers, bounds: [f32; 4]) -> Self {
        let (marks, state, pen) = (Marks::default(), State::INITIAL, Matrix::IDENTITY);
        Self {
            marks,
            fonts,
            layers,
            bounds,
            work: 0,
            forms: Vec::new(),
            state,
            pen,
            line_start: pen,
            path: Path::default(),
        }
    }

    /// Counts some work, and gives whether the page may still do it.
    pub fn affords(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        let is_spent = self.work > MAX_WORK || self.marks.is_full();
        self.marks.is_partial |= is_spent;
        !is_spent
    }

    /// Paints a form by itself, as an annotation's is.
    pub fn overlay(&mut self, form: Node<'a>, transform: Matrix, resources: Node<'a>) {
        self.state = State { transform, ..State::INITIAL };
        self.form(form, resources);
    }

    fn form(&mut self, form: Node<'a>, outer_resources: Node<'a>) {
        if self.forms.contains(&form.identity())
            || self.layers.hide(form.get("OC"))
            || !self.affords(WORK_OF_A_FORM)
        {
            return;
        }
        let Some(content) = form.data().filter(|_| self.forms.len() < MAX_DEPTH) else {
            self.marks.is_partial = true;
            return;
        };
        let outer = (self.state.clone(), self.pen, self.line_start);
        let own = form.get("Matrix").numbers().map_or(Matrix::IDENTITY, Matrix);
        self.state.transform = own.then(self.state.transform);
        self.forms.push(form.identity());
        self.run(&content, form.get("Resources").or(outer_resources));
        self.forms.pop();
        (self.state, self.pen, self.line_start) = outer;
    }

    pub fn run(&mut self, content: &[u8], resources: Node<'a>) {
        if !self.affords(content.len()) {
            return;
        }
        let (mut lexer, mut operands) = (Lexer(content), Vec::new());
        let (mut saved, mut spans) = (Vec::new(), Vec::new());
        while let Some(token) = lexer.next() {
            let Token::Operator(operator) = token else {
                operands.extend((operands.len() < MAX_OPERANDS).then_some(token));
                continue;
            };
            match operator {
                b"q" if saved.len() < MAX_SAVED => saved.push(self.state.clone()),
                b"Q" => saved.pop().into_iter().for_each(|state| self.state = state),
                b"BMC" | b"BDC" if spans.len() < MAX_SAVED => {
                    let is_hidden = matches!(&operands[..], [_, Token::Name(name)] if self.layers.hide(resources.get("Properties").get(name)));
                    spans.push((
                        self.marks.glyphs.len(),
                        is_hidden,
                        actual_text(&operands, resources),
                    ));
                }
                b"EMC" => match spans.pop() {
                    Some((first, true, _)) => self.marks.erase_from(first),
                    Some((first, _, Some(text))) => self.marks.replace(first, &text),
                    _ => {}
                },
                b"ID" => {
                    lexer.skip_image();
                    self.picture();
                }
                b"n" | b"f" | b"f*" | b"F" | b"S" | b"s" | b"B" | b"B*" | b"b" | b"b*" => {
                    self.marks.has_graphics |= operator != b"n";
                    self.path.paint(operator, &mut self.marks.lines);
                }
                b"sh" => self.marks.has_graphics = true,
                _ => drop(self.apply(operator, &operands, resources)),
            }
            operands.clear();
        }
    }

    /// An operator whose operands are wrong does nothing.
    fn apply(
        &mut self,
        operator: &[u8],
        operands: &[Token<'_>],
        resources: Node<'a>,
    ) -> Option<()> {
        let state = &mut self.state;
        match (operator, operands) {
            (b"cm", _) => state.transform = Matrix(numbers(operands)?).then(state.transform),
            (b"m", _) => self.path.move_to(state.transform.point(numbers(operands)?)),
            (b"l", _) => self.path.line_to(state.transform.point(numbers(operands)?)),
            (b"c" | b"v" | b"y", _) => {
                self.path.curve_to(state.transform.point(numbers(operands)?))
            }
            (b"h", _) => self.path.close(),
            (b"re", _) => self.path.rectangle(numbers(operands)?, state.transform),
            (b"Tc", _) => [state.character_spacing] = numbers(operands)?,
            (b"Tw", _) => [state.word_spacing] = numbers(operands)?,
            (b"TL", _) => [state.leading] = numbers(operands)?,
            (b"Ts", _) => [state.rise] = numbers(operands)?,
            (b"Tz", _) => state.stretch = numbers::<1>(operands)?[0] / 100.0,
            (b"Tf", [.., Token::Name(name), Token::Number(size)]) => {
                (state.font, state.size) =
                    (Some(self.fonts.get(resources.get("Font").get(name))), *size);
            }
            (b"gs", [.., Token::Name(name)]) => {
                let font = resources.get("ExtGState").get(name).get("Font");
                (state.size, state.font) =
                    (font.item(1).number()?, Some(self.fonts.get(font.item(0))));
            }
            (b"BT", _) => self.start_line(Matrix::IDENTITY),
            (b"Tm", _) => self.start_line(Matrix(numbers(operands)?)),
            (b"Td" | b"TD", _) => {
                let [x, y] = numbers(operands)?;
                if operator == b"TD" {
                    state.leading = -y;
                }
                self.start_line(Matrix::shift(x, y).then(self.line_start));
            }
            (b"T*", _) => self.next_line(),
            (b"Tj" | b"TJ", _) => self.show(operands)?,
            (b"'" | b"\"", [spacing @ .., Token::String(_)]) => {
                if let Some(spacing) = numbers(spacing) {
                    [state.word_spacing, state.character_spacing] = spacing;
                }
                self.next_line();
                self.show(&operands[spacing.len()..])?;
            }
            (b"Do", [.., Token::Name(name)]) => match resources.get("XObject").get(name) {
                form if form.get("Subtype").name() == b"Form" => self.form(form, resources),
                other if other.exists() => self.picture(),
                other => self.marks.is_partial |= other.is_lost,
            },
            _ => {}
        }
        Some(())
    }

    fn picture(&mut self) {
        let ([a, b, c, d, ..], [left, bottom, right, top]) = (self.state.transform.0, self.bounds);
        self.marks.has_graphics = true;
        self.marks.has_full_picture |=
            (a * d - b * c).abs() > 0.7 * (right - left) * (top - bottom);
    }

    fn start_line(&mut self, start: Matrix) {
        (self.pen, self.line_start) = (start, start);
    }

    fn next_line(&mut self) {
        self.start_line(Matrix::shift(0.0, -self.state.leading).then(self.line_start));
    }

    /// Shows strings, and moves by the numbers between them.
    fn show(&mut self, operands: &[Token<'_>]) -> Option<()> {
        let State {
            transform, ref font, size, character_spacing, word_spacing, stretch, rise, ..
        } = self.state;
        let (font, to_page) = (font.as_ref()?, self.pen.then(transform));
        let length = |[x, y]: [f32; 2]| (x * x + y * y).sqrt();
        let (along, across) =
            if font.is_vertical { ([0.0, -1.0], [1.0, 0.0]) } else { ([stretch, 0.0], [0.0, 1.0]) };
        let step = to_page.vector(along);
        let direction = Direction::of(step.map(|part| part * size));
        let (em_along, em) =
            (length(step) * size.abs(), length(to_page.vector(across)) * size.abs() * font.scale);
        let ([x, y], [left, bottom, right, top]) = (to_page.point([0.0, rise]), self.bounds);
        // Vertical text advances downwards, against the sign of every other distance.
        let sign = if font.is_vertical { -1.0 } else { 1.0 };

        let mut travelled = 0.0;
        for operand in operands {
            match operand {
                Token::Number(back) => travelled -= sign * back / 1000.0 * size,
                Token::String(codes) => font.decode(codes, |text, width, is_space| {
                    let [x, y] = [x + step[0] * travelled, y + step[1] * travelled];
                    if (left - em..=right).contains(&x)
                        && (bottom - em..=top + em).contains(&y)
                        && em > 0.0
                    {
                        self.marks.add(
                            text,
                            direction.degrees,
                            direction.place([x, y], width * em_along, em),
                        );
                    }
                    travelled += width * size
                        + sign * (character_spacing + if is_space { word_spacing } else { 0.0 });
                }),
                _ => {}
            }
        }
        self.pen = Matrix::shift(along[0] * travelled, along[1] * travelled).then(self.pen);
        Some(())
    }
}

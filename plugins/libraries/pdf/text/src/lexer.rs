//! The tokens of a content stream. lopdf's parser stops for good at the first fault; this goes on.

use std::borrow::Cow;

#[derive(Debug)]
pub enum Token<'a> {
    Number(f32),
    Name(Cow<'a, [u8]>),
    String(Cow<'a, [u8]>),
    Operator(&'a [u8]),
}

/// Brackets are skipped: the operands of every operator that matters make sense without them.
pub struct Lexer<'a>(pub &'a [u8]);

fn is_space(byte: u8) -> bool {
    byte <= b' '
}

fn is_regular(byte: u8) -> bool {
    !is_space(byte)
        && !matches!(byte, b'(' | b')' | b'<' | b'>' | b'[' | b']' | b'{' | b'}' | b'/' | b'%')
}

fn digit(byte: u8, radix: u32) -> Option<u8> {
    char::from(byte).to_digit(radix).map(|digit| digit as u8)
}

impl<'a> Lexer<'a> {
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.0.iter().position(|&byte| !wanted(byte)).unwrap_or(self.0.len());
        self.0.split_off(..length).unwrap_or_default()
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> f32 {
        let is_negative = self.take_while(|byte| matches!(byte, b'+' | b'-')).contains(&b'-');
        let append = |value: f64, byte: &u8| value * 10.0 + f64::from(byte - b'0');
        let mut value = self.take_while(|byte| byte.is_ascii_digit()).iter().fold(0.0, append);
        if self.0.first() == Some(&b'.') {
            self.byte();
            let mut scale = 1.0;
            for byte in self.take_while(|byte| byte.is_ascii_digit()).iter().take(12) {
                (value, scale) = (append(value, byte), scale * 10.0);
            }
            value /= scale;
        }
        (if is_negative { -value } else { value }) as f32
    }

    fn name(&mut self) -> Cow<'a, [u8]> {
        let mut rest = self.take_while(is_regular);
        if !rest.contains(&b'#') {
            return rest.into();
        }
        let mut name = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            let escape = rest.first_chunk().filter(|_| byte == b'#');
            match escape.and_then(|&[high, low]| Some(digit(high, 16)? << 4 | digit(low, 16)?)) {
                Some(escaped) => {
                    name.push(escaped);
                    rest = &rest[2..];
                }
                None => name.push(byte),
            }
        }
        name.into()
    }

    fn hex_string(&mut self) -> Vec<u8> {
        let mut digits =
            self.take_while(|byte| byte != b'>').iter().filter_map(|&byte| digit(byte, 16));
        std::iter::from_fn(|| Some(digits.next()? << 4 | digits.next().unwrap_or(0))).collect()
    }

    fn string(&mut self) -> Cow<'a, [u8]> {
        let plain = self.take_while(|byte| !matches!(byte, b'(' | b')' | b'\\'));
        if self.0.first() == Some(&b')') {
            self.byte();
            return plain.into();
        }
        let (mut string, mut depth) = (plain.to_vec(), 0_usize);
        while let Some(byte) = self.byte() {
            match byte {
                b')' if depth == 0 => break,
                b')' => depth -= 1,
                b'(' => depth += 1,
                _ => {}
            }
            string.extend(if byte == b'\\' { self.escape() } else { Some(byte) });
        }
        string.into()
    }

    fn escape(&mut self) -> Option<u8> {
        Some(match self.byte()? {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'b' => 8,
            b'f' => 12,
            b'\n' => return None,
            b'\r' => {
                self.0 = self.0.strip_prefix(b"\n").unwrap_or(self.0);
                return None;
            }
            first @ b'0'..=b'7' => {
                let more =
                    self.0.iter().take(2).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
                let digits = self.0.split_off(..more)?;
                digits.iter().fold(first - b'0', |value, byte| value << 3 | (byte - b'0'))
            }
            other => other,
        })
    }

    /// Skips an inline image's data, which ends at an `EI` that plain text follows.
    pub fn skip_image(&mut self) {
        let data = self.0;
        let is_end = |&at: &usize| {
            let Some(after) = data[at..].strip_prefix(b"EI") else { return false };
            let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
            after.first().is_none_or(|&byte| is_space(byte)) && after.iter().take(10).all(is_text)
        };
        self.0 = (0..data.len()).find(is_end).map_or(&[], |at| &data[at + 2..]);
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            match *self.0.first()? {
                b'0'..=b'9' | b'+' | b'-' | b'.' => return Some(Token::Number(self.number())),
                byte if is_regular(byte) => match self.take_while(is_regular) {
                    b"true" | b"false" | b"null" => continue,
                    word => return Some(Token::Operator(word)),
                },
                _ => {}
            }
            match self.byte()? {
                b'/' => return Some(Token::Name(self.name())),
                b'(' => return Some(Token::String(self.string())),
                b'<' if self.0.first() == Some(&b'<') => drop(self.byte()),
                b'<' => return Some(Token::String(self.hex_string().into())),
                b'%' => drop(self.take_while(|byte| !matches!(byte, b'\r' | b'\n'))),
                _ => {}
            }
        }
    }
}

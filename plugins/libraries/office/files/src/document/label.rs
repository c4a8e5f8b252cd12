//! The number of a list item, as it is shown.

const ROMAN: [(u32, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];

/// `style` is how the style writes 1: `a`, `A`, `i`, `I` or `01`. Any other gives digits.
pub(super) fn numeral(mut number: u32, style: &str) -> String {
    match (style, number) {
        ("A" | "I", _) => numeral(number, &style.to_lowercase()).to_uppercase(),
        ("a", 1..800) => {
            let letter = char::from(b'a' + ((number - 1) % 26) as u8);
            letter.to_string().repeat(number.div_ceil(26) as usize)
        }
        ("i", 1..4000) => ROMAN.into_iter().fold(String::new(), |text, (value, letters)| {
            let times = number / value;
            number %= value;
            text + &letters.repeat(times as usize)
        }),
        ("01", _) => format!("{number:02}"),
        _ => number.to_string(),
    }
}

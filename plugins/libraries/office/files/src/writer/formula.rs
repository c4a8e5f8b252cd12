//! A formula as a file stores it.

use crate::Result;

const MAX_CHARACTERS: usize = 8192;

/// Excel knows a function that is newer than 2007 only by a prefix, which it does not show.
const NEWER: &str = "ARABIC ARRAYTOTEXT BASE BITAND BITLSHIFT BITOR BITRSHIFT BITXOR CEILING.MATH \
    CHOOSECOLS CHOOSEROWS COMBINA CONCAT CONFIDENCE.NORM CONFIDENCE.T COT COVARIANCE.P \
    COVARIANCE.S CSC DAYS DECIMAL DROP EXPAND FLOOR.MATH FORECAST.LINEAR FORMULATEXT GAMMA HSTACK \
    IFNA IFS ISFORMULA ISOWEEKNUM MAXIFS MINIFS MODE.MULT MODE.SNGL NORM.DIST NORM.INV \
    NORM.S.DIST NORM.S.INV NUMBERVALUE PDURATION PERCENTILE.EXC PERCENTILE.INC PERCENTRANK.EXC \
    PERCENTRANK.INC QUARTILE.EXC QUARTILE.INC RANDARRAY RANK.AVG RANK.EQ RRI SEC SEQUENCE SHEET \
    SHEETS SORTBY STDEV.P STDEV.S SWITCH T.DIST T.DIST.2T T.INV T.INV.2T T.TEST TAKE TEXTAFTER \
    TEXTBEFORE TEXTJOIN TEXTSPLIT TOCOL TOROW UNICHAR UNICODE UNIQUE VALUETOTEXT VAR.P VAR.S \
    VSTACK WRAPCOLS WRAPROWS XLOOKUP XMATCH XOR";

/// Excel calls a whole file corrupt for one formula that it cannot parse, so the usual slips are
/// refused here.
pub(super) fn stored(formula: &str) -> Result<String> {
    let formula = formula.trim();
    let formula = formula.strip_prefix('=').unwrap_or(formula);
    if !(1..=MAX_CHARACTERS).contains(&formula.chars().count()) {
        return Err(format!("a formula must have 1 to {MAX_CHARACTERS} characters. Rewrite it."));
    }
    let unbalanced = || "the formula's brackets or quotes do not pair up. Correct it.".to_owned();
    let (mut stored, mut closers) = (String::new(), Vec::new());
    for character in formula.chars() {
        match (closers.last(), character) {
            (Some(closer), _) if *closer == character => _ = closers.pop(),
            (Some(']'), '[') => closers.push(']'),
            (Some('"' | '\'' | ']'), _) => {}
            (_, '"' | '\'') => closers.push(character),
            (_, '[') => closers.push(']'),
            (_, '{') => closers.push('}'),
            (_, '(') => {
                closers.push(')');
                prefix_last_name(&mut stored);
            }
            (_, ')' | ']' | '}') => return Err(unbalanced()),
            (Some(')'), ';') => {
                return Err("the formula has `;` between arguments. Use commas.".to_owned());
            }
            _ => {}
        }
        stored.push(character);
    }
    if closers.is_empty() { Ok(stored) } else { Err(unbalanced()) }
}

fn prefix_last_name(formula: &mut String) {
    let start =
        formula.trim_end_matches(|it: char| it.is_alphanumeric() || "._".contains(it)).len();
    let name = formula[start..].to_ascii_uppercase();
    if name == "FILTER" || name == "SORT" {
        formula.replace_range(start.., &format!("_xlfn._xlws.{name}"));
    } else if NEWER.contains(&name) && NEWER.split(' ').any(|newer| newer == name) {
        formula.replace_range(start.., &format!("_xlfn.{name}"));
    }
}

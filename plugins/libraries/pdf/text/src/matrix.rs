//! Affine transforms, in PDF's order `[a b c d e f]`.

#[derive(Clone, Copy)]
pub struct Matrix(pub [f32; 6]);

impl Matrix {
    pub const IDENTITY: Self = Self::shift(0.0, 0.0);

    pub const fn shift(x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    /// This, and then `outer`.
    pub fn then(self, outer: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let ([a, b], [c, d], [e, f]) =
            (outer.vector([a, b]), outer.vector([c, d]), outer.point([e, f]));
        Self([a, b, c, d, e, f])
    }

    pub fn vector(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let [a, b, c, d, ..] = self.0;
        [a * x + c * y, b * x + d * y]
    }

    pub fn point(self, point: [f32; 2]) -> [f32; 2] {
        let [x, y] = self.vector(point);
        [x + self.0[4], y + self.0[5]]
    }
}

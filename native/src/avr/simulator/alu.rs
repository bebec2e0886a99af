//! Results and flags, as the AVR instruction set manual gives them.

pub const C: u8 = 1;
pub const Z: u8 = 2;
pub const N: u8 = 4;
pub const V: u8 = 8;
pub const S: u8 = 16;
pub const H: u8 = 32;
pub const T: u8 = 64;
pub const I: u8 = 128;

/// An operation on a register and, for most, a second byte.
#[derive(Clone, Copy)]
pub enum Alu {
    Mov,
    And,
    Or,
    Eor,
    Add,
    Adc,
    Sub,
    Sbc,
    Com,
    Neg,
    Inc,
    Dec,
    Lsr,
    Asr,
    Ror,
    Swap,
}

pub struct Sreg(pub u8);

impl Sreg {
    pub fn has(&self, flag: u8) -> bool {
        self.0 & flag != 0
    }

    pub fn put(&mut self, flag: u8, is_set: bool) {
        self.0 = self.0 & !flag | if is_set { flag } else { 0 };
    }

    pub fn compute(&mut self, operation: Alu, a: u8, b: u8) -> u8 {
        let carry = self.0 & C;
        match operation {
            Alu::Mov => b,
            Alu::And => self.note(a & b, false),
            Alu::Or => self.note(a | b, false),
            Alu::Eor => self.note(a ^ b, false),
            Alu::Add => self.sum(a, b, 0, 1),
            Alu::Adc => self.sum(a, b, carry, 1),
            Alu::Sub => self.sum(a, b, 0, -1),
            Alu::Sbc => {
                // It can clear Z but not set it, so that Z speaks for a whole multi-byte value.
                let was_zero = self.has(Z);
                let result = self.sum(a, b, carry, -1);
                self.put(Z, was_zero && result == 0);
                result
            }
            Alu::Com => {
                self.put(C, true);
                self.note(!a, false)
            }
            Alu::Neg => self.sum(0, a, 0, -1),
            Alu::Inc => self.note(a.wrapping_add(1), a == 0x7F),
            Alu::Dec => self.note(a.wrapping_sub(1), a == 0x80),
            Alu::Lsr => self.shift_right(a, 0),
            Alu::Asr => self.shift_right(a, a & 0x80),
            Alu::Ror => self.shift_right(a, carry << 7),
            Alu::Swap => a.rotate_left(4),
        }
    }

    /// `adiw`, or `sbiw` for a negative addend.
    pub fn add_to_word(&mut self, word: u16, addend: i32) -> u16 {
        let total = i32::from(word) + addend;
        let carries = i32::from(word) ^ total;
        self.note((total >> 8) as u8, (carries >> 15 ^ carries >> 16) & 1 == 1);
        self.put(Z, total as u16 == 0);
        self.put(C, carries >> 16 & 1 == 1);
        total as u16
    }

    pub fn multiply(&mut self, a: u8, b: u8) -> u16 {
        let product = u16::from(a) * u16::from(b);
        self.put(Z, product == 0);
        self.put(C, product >> 15 == 1);
        product
    }

    fn sum(&mut self, a: u8, b: u8, carry: u8, sign: i32) -> u8 {
        let total = i32::from(a) + sign * (i32::from(b) + i32::from(carry));
        // Bit i is the carry, or the borrow, into bit i.
        let carries = i32::from(a ^ b) ^ total;
        self.put(H, carries >> 4 & 1 == 1);
        self.put(C, carries >> 8 & 1 == 1);
        self.note(total as u8, (carries >> 7 ^ carries >> 8) & 1 == 1)
    }

    fn shift_right(&mut self, a: u8, top: u8) -> u8 {
        self.put(C, a & 1 == 1);
        self.note(top | a >> 1, top >> 7 != a & 1)
    }

    /// Sets Z, N, V and S.
    fn note(&mut self, result: u8, overflows: bool) -> u8 {
        let is_negative = result >> 7 == 1;
        self.put(Z, result == 0);
        self.put(N, is_negative);
        self.put(V, overflows);
        self.put(S, is_negative != overflows);
        result
    }
}

//! Turns an ordered circuit of commutative gates into two-operand code on numbered registers.
//!
//! Input i starts in register i. Where the outputs may land anywhere, any assignment is as good as
//! another. In place, a search picks the one that needs the fewest moves at the end.

use super::circuit::Circuit;
use super::gate::{Node, Op};
use super::word::Word;

/// Dead ends after which the search in place settles for the best so far.
const EFFORT: usize = 2000;

/// `dst = dst op src`, or `dst = src` where there is no op.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub op: Option<Op>,
    pub dst: usize,
    pub src: usize,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub steps: Vec<Step>,
    pub outputs: Vec<usize>,
    pub registers: usize,
}

impl Code {
    pub fn copies(&self) -> usize {
        self.steps.iter().filter(|step| step.op.is_none()).count()
    }
}

/// The best code on at most `limit` registers, if there is any.
pub fn allocate<W: Word>(circuit: &Circuit<W>, in_place: bool, limit: usize) -> Option<Code> {
    let mut last_read = vec![0; circuit.nodes()];
    for node in circuit.inputs..circuit.nodes() {
        for operand in circuit.gates[node].operands {
            last_read[usize::from(operand)] = node;
        }
    }
    for &output in &circuit.outputs {
        last_read[usize::from(output)] = usize::MAX;
    }
    let mut allocator = Allocator {
        circuit,
        last_read,
        homes: if in_place { circuit.outputs.len() } else { 0 },
        limit,
        steps: Vec::new(),
        best: None,
        effort: if in_place { EFFORT } else { 1 },
    };
    allocator.assign(
        circuit.inputs,
        Registers((0..circuit.inputs).map(Some).collect()),
    );
    allocator.best
}

/// The node that each register was last given.
#[derive(Clone)]
struct Registers(Vec<Option<usize>>);

impl Registers {
    fn holding(&self, node: Node) -> usize {
        let register = self
            .0
            .iter()
            .position(|&held| held == Some(usize::from(node)));
        register.expect("a value keeps a register until its last read")
    }

    fn set(&mut self, register: usize, node: Option<usize>) {
        self.0.resize(self.0.len().max(register + 1), None);
        self.0[register] = node;
    }
}

struct Allocator<'a, W> {
    circuit: &'a Circuit<W>,
    last_read: Vec<usize>,
    /// The registers below this are where the outputs belong. The others are all alike.
    homes: usize,
    limit: usize,
    steps: Vec<Step>,
    best: Option<Code>,
    effort: usize,
}

impl<W: Word> Allocator<'_, W> {
    /// Tries the ways to run the gates from `node` on.
    fn assign(&mut self, node: usize, registers: Registers) {
        if self.effort == 0 {
            return;
        }
        let Some(gate) = self.circuit.gates.get(node) else {
            self.effort -= 1;
            return self.finish(registers);
        };
        let [a, b, _] = gate.operands;
        let sides = &[(a, b), (b, a)][..if a == b { 1 } else { 2 }];
        let dies = |operand: Node| self.last_read[usize::from(operand)] == node;
        let needs_copy = !dies(a) && !dies(b);
        // Each way is the register to overwrite, the other operand's, and the copy to make first.
        let mut ways = Vec::new();
        for &(first, second) in sides {
            let (dst, src) = (registers.holding(first), registers.holding(second));
            if dies(first) {
                ways.push((dst, src, None));
            }
            for spare in self.spares(node, &registers).filter(|_| needs_copy) {
                ways.push((dst, src, Some((spare, dst))));
                if first == a {
                    ways.push((spare, if a == b { spare } else { src }, Some((spare, dst))));
                }
            }
        }
        if ways.is_empty() {
            self.effort -= 1;
        }
        let length = self.steps.len();
        for (dst, src, copy) in ways {
            let mut registers = registers.clone();
            if let Some((to, from)) = copy {
                self.copy(&mut registers, to, from);
            }
            self.steps.push(Step {
                op: Some(gate.op),
                dst,
                src,
            });
            registers.set(dst, Some(node));
            self.assign(node + 1, registers);
            self.steps.truncate(length);
        }
    }

    /// The homes that are free before gate `node`, and the lowest other free register.
    fn spares<'r>(
        &'r self,
        node: usize,
        registers: &'r Registers,
    ) -> impl Iterator<Item = usize> + 'r {
        let is_free = move |register: &usize| {
            let held = registers.0.get(*register).copied().flatten();
            held.is_none_or(|held| self.last_read[held] < node)
        };
        (0..self.homes)
            .filter(is_free)
            .chain((self.homes..self.limit).find(is_free))
    }

    fn copy(&mut self, registers: &mut Registers, dst: usize, src: usize) {
        self.steps.push(Step { op: None, dst, src });
        registers.set(dst, registers.0[src]);
    }

    /// Moves each output to a register of its own, and keeps the code if it is the best so far.
    fn finish(&mut self, mut registers: Registers) {
        let nodes = &self.circuit.outputs;
        let mut sources: Vec<usize> = nodes.iter().map(|&node| registers.holding(node)).collect();
        let unused = |taken: &[usize]| {
            (0..)
                .find(|register| !taken.contains(register))
                .expect("registers never end")
        };
        let mut outputs = sources.clone();
        for bit in 0..nodes.len() {
            if self.homes > 0 {
                outputs[bit] = bit;
            } else if sources[..bit].contains(&sources[bit]) {
                outputs[bit] = unused(&outputs);
            }
        }
        loop {
            let mut waiting = (0..nodes.len()).filter(|&bit| sources[bit] != outputs[bit]);
            let Some(first) = waiting.clone().next() else {
                break;
            };
            // When every destination is still to be read, the moves form cycles: break one.
            let (bit, dst) = match waiting.find(|&bit| !sources.contains(&outputs[bit])) {
                Some(bit) => (bit, outputs[bit]),
                None => (first, unused(&sources)),
            };
            self.copy(&mut registers, dst, sources[bit]);
            sources[bit] = dst;
        }
        let size = (self.steps.len(), registers.0.len());
        if size.1 <= self.limit
            && self
                .best
                .as_ref()
                .is_none_or(|best| size < (best.steps.len(), best.registers))
        {
            self.best = Some(Code {
                steps: self.steps.clone(),
                outputs,
                registers: size.1,
            });
        }
    }
}

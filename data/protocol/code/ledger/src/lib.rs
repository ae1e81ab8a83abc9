mod burn;

use crate::burn::subtract;

pub struct Ledger {
    supply: u64,
}

impl Ledger {
    /// Takes a block's fees out of the supply.
    pub fn settle(&mut self, fees: u64) {
        self.supply = subtract(self.supply, fees);
    }
}

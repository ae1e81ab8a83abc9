/// Never goes below zero.
pub fn subtract(supply: u64, fees: u64) -> u64 {
    supply.saturating_sub(fees)
}

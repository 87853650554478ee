//! Three slow factorials run at once, and `gather` gives their results in input order.

use std::time::Duration;

use uvio::JoinError;

async fn factorial(number: u64) -> u64 {
    let mut product = 1;
    for factor in 2..=number {
        println!("{number}!: multiplying by {factor}");
        uvio::sleep(Duration::from_secs(1)).await;
        product *= factor;
    }
    product
}

pub(crate) async fn factorials() -> Result<Vec<u64>, JoinError> {
    uvio::gather([2, 3, 4].map(factorial)).await.into_iter().collect()
}

fn main() -> Result<(), JoinError> {
    println!("{:?}", uvio::run(factorials())?);
    Ok(())
}

//! A signed payment whose sender had no answer: what became of it, and taking it back.

use bardo_compute_api::{PaymentFate, PaymentPurpose, PaymentState};
use bardo_x402::Payment;
use golem_core::Untrusted;

use crate::Error;
use crate::core::{Core, Txn, timestamp};
use crate::sale::{self, Sale};

fn fate(txn: &mut Txn<'_, '_>, payment: &Payment) -> Result<PaymentFate, Error> {
    let paying = &payment.signed().authorization;
    // Only the payment's own signature opens its sale. One that reached the chain with no request has none, and no Golem.
    let is_same = |sale: &Sale| sale.signed.as_ref().is_none_or(|signed| signed == payment.signed());
    let sale = txn.sale(&sale::id(paying.from, paying.nonce))?.filter(is_same);
    Ok(PaymentFate {
        state: sale.as_ref().map(|sale| sale.state),
        golem: sale.and_then(|sale| sale.golem).map(Untrusted::from),
    })
}

impl Core {
    pub(crate) fn payment_fate(&self, payment: &Payment) -> Result<PaymentFate, Error> {
        self.check_has_recovered()?;
        self.read(|txn| fate(txn, payment))
    }

    /// Records a payment that has not arrived as failed, so that a request which is still on its way buys nothing.
    pub(crate) fn withdraw_payment(&self, payment: &Payment) -> Result<PaymentFate, Error> {
        let (known, paying) = (self.payment_fate(payment)?, &payment.signed().authorization);
        let could_be_taken = known.state.is_none()
            && paying.to == self.address()
            && self.settings.prices.iter().any(|price| paying.amount() >= *price)
            && paying.window().1 > timestamp(self.now())
            && self.chain.verify(payment)?.is_none();
        self.write(|txn| {
            let id = sale::id(paying.from, paying.nonce);
            if could_be_taken && txn.sale(&id)?.is_none() {
                let withdrawn = Sale {
                    state: PaymentState::Failed,
                    is_open: false,
                    reason: Some("its payer withdrew it".into()),
                    signed: Some(payment.signed().clone()),
                    ..Sale::new(id, PaymentPurpose::Purchase, (paying.from, paying.amount()), txn.now)
                };
                txn.record(&withdrawn, None, None)?;
            }
            fate(txn, payment)
        })
    }
}

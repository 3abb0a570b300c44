package receiver

import "github.com/shopspring/decimal"

// Amounts are the named components of a sum, such as a cost, each from the latest event
// that priced it. Whatever the order of the events, and however often each comes, the
// result is the same. Nil means that nothing is priced, and is ready for use.
type Amounts map[string]Latest[decimal.Decimal]

// Update merges in the components that an event carries. A null one is not priced in that
// event, which is not to say zero, and changes nothing. Leave out the payload's own total.
func (a *Amounts) Update(event Event, components map[string]decimal.NullDecimal) {
	for name, amount := range components {
		if latest := (*a)[name]; amount.Valid && latest.Update(event, amount.Decimal) {
			if *a == nil {
				*a = Amounts{}
			}
			(*a)[name] = latest
		}
	}
}

// Get returns one component, which is null until it is priced.
func (a Amounts) Get(name string) decimal.NullDecimal {
	latest, priced := a[name]
	return decimal.NullDecimal{Decimal: latest.Value, Valid: priced}
}

// Total returns the exact sum of the components, which is null until one is priced.
func (a Amounts) Total() decimal.NullDecimal {
	var total decimal.NullDecimal
	for _, latest := range a {
		total = decimal.NewNullDecimal(total.Decimal.Add(latest.Value))
	}
	return total
}

package testenv

// AwkwardTypes are valid event types whose characters mean something in a URL, a
// pattern, a selector or a command line.
var AwkwardTypes = []string{"a:b", "orders/create", "a[0]", "user@v2+beta", "-a", "../a", "/a/b"}

// AwkwardOrganizationIDs are valid ids whose characters mean something in a URL, a
// page, JSON, SQL, a format string, a mail header or a command line.
var AwkwardOrganizationIDs = []string{"auth0|123", "..", `-a/b?c#d%2F%s&amp;<i>"\'+,;=?x?$(y)`}

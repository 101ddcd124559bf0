mod stripe_sdk;

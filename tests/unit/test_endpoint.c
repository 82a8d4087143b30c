/* URLs are only parsed here: nothing is sent. */
#include "support.h"

#include "remote/endpoint.h"

#include <stdlib.h>

static void assert_becomes(const char *url, const char *expected)
{
    endpoint parsed;
    bool accepted = endpoint_parse(url, false, &parsed, NULL);
    assert_string_equal(accepted ? parsed.base.data : "refused", expected);
    endpoint_free(&parsed);
}

static void urls_become_folders(void **state)
{
    (void)state;
    assert_true(curl_load(NULL));
    clearenv();
    assert_becomes("s3://bucket", "https://bucket.s3.us-east-1.amazonaws.com/");
    setenv("AWS_DEFAULT_REGION", "eu-north-1", 1);
    assert_becomes("s3://bucket/a?//b/", "https://bucket.s3.eu-north-1.amazonaws.com/a%3F/b/");
    assert_becomes("s3://my.bucket/a", "https://s3.eu-north-1.amazonaws.com/my.bucket/a/");
    assert_becomes("s3://Old_Bucket", "https://s3.eu-north-1.amazonaws.com/Old_Bucket/");
    setenv("AWS_REGION", "cn-north-1", 1);
    assert_becomes("s3://bucket", "https://bucket.s3.cn-north-1.amazonaws.com.cn/");
    setenv("AWS_REGION", "cn-northwest-1", 1);
    assert_becomes("s3://my.bucket", "https://s3.cn-northwest-1.amazonaws.com.cn/my.bucket/");
    setenv("AWS_REGION", "us-gov-west-1", 1);
    assert_becomes("s3://bucket", "https://bucket.s3.us-gov-west-1.amazonaws.com/");
    setenv("AWS_REGION", "us-isob-east-1", 1);
    assert_becomes("s3://bucket", "https://bucket.s3.us-isob-east-1.sc2s.sgov.gov/");
    assert_becomes("HTTPS://cache.invalid/a", "https://cache.invalid/a/");
    assert_becomes("http://[::1]:80", "http://[::1]:80/");
    assert_becomes("http://127.0.0.1.invalid/", "refused");
    assert_becomes("cache.invalid", "refused");
    setenv("AWS_ENDPOINT_URL", "http://cache.invalid", 1);
    assert_becomes("s3://bucket", "refused");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(urls_become_folders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

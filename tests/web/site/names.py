TOKEN = "the access token of the team"
MARKUP = '"></title></pre><script>window.hacked=1</script><img src=x onerror=alert(1)>'
MARKUP_MAP = '"><img src=x onerror=alert(1)>'
FORMULA_MAP = "=1+1;@SUM(1)"

auth="Authorization: Bearer $CMWEB_TOKEN"
curl -fsS -H "$auth" -o releases.json "{{ site }}/api/releases?limit=1"
url=$(grep -o '"download_url": "[^"]*' releases.json | cut -d '"' -f 4)
curl -fsS -H "$auth" -o release.zip "$url"

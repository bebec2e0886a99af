"""`bsgen bench`: measures code in the scenarios of FELICS, and sets it beside the published figures."""

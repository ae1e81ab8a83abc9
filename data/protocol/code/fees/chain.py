from .market import calc_crate_fee


class Chain:
    def append(self, header):
        self.check_header(header)
        self.tip = header

    def check_header(self, header):
        if header.fee != calc_crate_fee(self.tip.fee, self.tip.used, self.tip.target):
            raise ValueError("wrong fee")
